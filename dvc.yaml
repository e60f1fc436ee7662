# Shards persist and are keyed by all that affects them, so a stage that runs again trains only
# what is missing.
stages:
  prepare:
    cmd: fairgain stage prepare --profile ${profile}
    deps: [data, private, src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.data
      - profiles.${profile}.learners
      - profiles.${profile}.only
      - profiles.${profile}.users
      # It refuses a gate that the games could never fail.
      - profiles.${profile}.game
      - profiles.${profile}.audit
    outs:
      # These are the records themselves, which a data set's terms may forbid passing on.
      - results/${profile}/data: {push: false}

  tune:
    cmd: fairgain stage tune --profile ${profile}
    deps: ["results/${profile}/data", src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.learners
      - profiles.${profile}.only
      - profiles.${profile}.tune.models
      - profiles.${profile}.tune.grids
      - profiles.${profile}.audit
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/tune.json: {cache: false}
      - results/${profile}/shards/tune: {cache: false, persist: true}

  select:
    cmd: fairgain stage select --profile ${profile}
    deps: ["results/${profile}/data", "results/${profile}/tune.json", src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.learners
      - profiles.${profile}.only
      - profiles.${profile}.tune.use_winner
      - profiles.${profile}.users
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/select.json: {cache: false}
      - results/${profile}/shards/select: {cache: false, persist: true}

  play:
    cmd: fairgain stage play --profile ${profile}
    deps:
      - results/${profile}/data
      - results/${profile}/tune.json
      - results/${profile}/select.json
      - src/fairgain
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.learners
      - profiles.${profile}.only
      - profiles.${profile}.tune.use_winner
      - profiles.${profile}.users
      - profiles.${profile}.game
      - profiles.${profile}.audit
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/play.json: {cache: false}
      - results/${profile}/shards/play: {cache: false, persist: true}

  audit:
    cmd: fairgain stage audit --profile ${profile}
    deps: ["results/${profile}/play.json", "results/${profile}/shards/play", src/fairgain]
    params:
      - profiles.${profile}.audit
    outs:
      - results/${profile}/summary.json
      - results/${profile}/users.csv

  compare:
    cmd: fairgain stage compare --profile ${profile}
    deps:
      - results/${profile}/data
      - results/${profile}/select.json
      - results/${profile}/play.json
      - results/${profile}/shards/play
      - src/fairgain
    params:
      - profiles.${profile}.compare
      - profiles.${profile}.audit.delta
      - profiles.${profile}.audit.confidence
    outs:
      - results/${profile}/compare.json: {cache: false}
      - results/${profile}/shards/compare: {cache: false, persist: true}

  rebalance:
    cmd: fairgain stage rebalance --profile ${profile}
    deps:
      - results/${profile}/data
      - results/${profile}/select.json
      - results/${profile}/play.json
      - results/${profile}/shards/play
      - src/fairgain
    params:
      - profiles.${profile}.rebalance
      - profiles.${profile}.audit
    outs:
      - results/${profile}/rebalance
      - results/${profile}/shards/rebalance: {cache: false, persist: true}

  # This and the next watch the whole profile, as DVC refuses a section that a profile leaves out.
  census:
    cmd: fairgain stage census --profile ${profile}
    deps: [data, private, src/fairgain]
    params:
      - profiles.${profile}
    outs:
      - results/${profile}/census: {cache: false, persist: true}

  train:
    cmd: fairgain stage train --profile ${profile}
    deps: [data, private, src/fairgain]
    params:
      - profiles.${profile}
    outs:
      - results/${profile}/train: {cache: false, persist: true}

  groups:
    cmd: fairgain stage groups --profile ${profile}
    deps: [data, private, src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.groups
      - profiles.${profile}.audit
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/groups: {cache: false, persist: true}

  federated:
    cmd: fairgain stage federated --profile ${profile}
    deps: [private, src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.federated
      - profiles.${profile}.audit
    outs:
      - results/${profile}/federated: {cache: false, persist: true}

  decide:
    cmd: fairgain stage decide --profile ${profile}
    deps: [data, private, src/fairgain]
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.allot
      - profiles.${profile}.threshold
      - profiles.${profile}.audit.delta
    outs:
      - results/${profile}/allot: {cache: false}
      - results/${profile}/threshold: {cache: false}

  synthetic:
    cmd: fairgain stage synthetic --profile ${profile}
    deps: [src/fairgain]
    params:
      - profiles.${profile}.seed
    outs:
      - results/${profile}/synthetic.json

  report:
    cmd: fairgain stage report --profile ${profile}
    deps:
      - results/${profile}/summary.json
      - results/${profile}/users.csv
      - results/${profile}/compare.json
      - results/${profile}/rebalance
      - results/${profile}/census/.manifest.json
      - results/${profile}/train/.manifest.json
      - results/${profile}/groups/.manifest.json
      - results/${profile}/federated/.manifest.json
      - results/${profile}/allot/.manifest.json
      - results/${profile}/threshold/.manifest.json
      - results/${profile}/synthetic.json
      - src/fairgain
    outs:
      - results/${profile}/paper
      - results/${profile}/report.html
      - results/${profile}/metrics.json
    metrics:
      - results/${profile}/headline.json
    plots:
      - results/${profile}/plots/levels.csv: {template: scatter, x: level, y: unfairness}
      - results/${profile}/plots/users.csv: {template: scatter, x: risk, y: gain}

  # DVC cannot see into an MLflow store, so this always runs. It logs only what the store lacks.
  track:
    cmd: fairgain stage track --profile ${profile}
    deps:
      - results/${profile}/tune.json
      - results/${profile}/select.json
      - results/${profile}/play.json
      - results/${profile}/compare.json
      - results/${profile}/rebalance
      - results/${profile}/census/.manifest.json
      - results/${profile}/train/.manifest.json
      - results/${profile}/groups/.manifest.json
      - results/${profile}/federated/.manifest.json
      - results/${profile}/allot/.manifest.json
      - results/${profile}/threshold/.manifest.json
      - results/${profile}/summary.json
      - results/${profile}/users.csv
      - results/${profile}/report.html
    always_changed: true

  # A stage of its own, and the last: DVC would discard the outputs of a stage that fails.
  gate:
    cmd: fairgain stage gate --profile ${profile}
    deps:
      - results/${profile}/summary.json
      - results/${profile}/census/.manifest.json
      - results/${profile}/report.html
