# Shards persist and are keyed by all that affects them, so a stage that runs again trains only
# what is missing. Only `record` has cached outputs: DVC would delete any other when the profile
# changes.
stages:
  # The hashes of the files and code that the profile names, wherever they lie.
  inputs:
    cmd: fairgain stage inputs --profile ${profile}
    outs:
      - results/${profile}/inputs: {cache: false}
    always_changed: true

  prepare:
    cmd: fairgain stage prepare --profile ${profile}
    deps:
      - results/${profile}/inputs/study.json
      - data
      - private
      - src/fairgain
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
      - results/${profile}/data: {cache: false}

  tune:
    cmd: fairgain stage tune --profile ${profile}
    deps:
      - results/${profile}/inputs/study.json
      - results/${profile}/data
      - src/fairgain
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
    deps:
      - results/${profile}/inputs/study.json
      - results/${profile}/data
      - results/${profile}/tune.json
      - src/fairgain
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.learners
      - profiles.${profile}.only
      - profiles.${profile}.tune.use_winner
      - profiles.${profile}.users
      - profiles.${profile}.audit
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/select.json: {cache: false}
      - results/${profile}/shards/select: {cache: false, persist: true}

  play:
    cmd: fairgain stage play --profile ${profile}
    deps:
      - results/${profile}/inputs/study.json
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
      - results/${profile}/summary.json: {cache: false}
      - results/${profile}/users.csv: {cache: false}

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
      - results/${profile}/rebalance: {cache: false}
      - results/${profile}/shards/rebalance: {cache: false, persist: true}

  # This and the next watch the whole profile, as DVC refuses a section that a profile leaves out.
  census:
    cmd: fairgain stage census --profile ${profile}
    deps:
      - results/${profile}/inputs/census.json
      - data
      - private
      - src/fairgain
    params:
      - profiles.${profile}
    outs:
      - results/${profile}/census: {cache: false, persist: true}

  train:
    cmd: fairgain stage train --profile ${profile}
    deps:
      - results/${profile}/inputs/train.json
      - data
      - private
      - src/fairgain
    params:
      - profiles.${profile}
    outs:
      - results/${profile}/train: {cache: false, persist: true}

  groups:
    cmd: fairgain stage groups --profile ${profile}
    deps:
      - results/${profile}/inputs/groups.json
      - data
      - private
      - src/fairgain
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.groups
      - profiles.${profile}.audit
      - profiles.${profile}.compute.device
    outs:
      - results/${profile}/groups: {cache: false, persist: true}

  federated:
    cmd: fairgain stage federated --profile ${profile}
    deps:
      - results/${profile}/inputs/federated.json
      - private
      - src/fairgain
    params:
      - profiles.${profile}.seed
      - profiles.${profile}.federated
      - profiles.${profile}.audit
    outs:
      - results/${profile}/federated: {cache: false, persist: true}

  decide:
    cmd: fairgain stage decide --profile ${profile}
    deps:
      - results/${profile}/inputs/allot.json
      - results/${profile}/inputs/threshold.json
      - data
      - private
      - src/fairgain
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
      - results/${profile}/synthetic.json: {cache: false}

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
      - results/${profile}/paper: {cache: false}
      - results/${profile}/plots: {cache: false}
      - results/${profile}/report.html: {cache: false}
      - results/${profile}/metrics.json: {cache: false}
      - results/${profile}/headline.json: {cache: false}

  # A copy for `dvc exp`, `dvc metrics`, `dvc plots` and `dvc push`.
  record:
    cmd: fairgain stage record --profile ${profile}
    deps:
      - results/${profile}/summary.json
      - results/${profile}/users.csv
      - results/${profile}/synthetic.json
      - results/${profile}/metrics.json
      - results/${profile}/report.html
      - results/${profile}/paper
      - results/${profile}/rebalance
      - results/${profile}/plots
      - results/${profile}/headline.json
      - results/${profile}/census/.manifest.json
    outs:
      - results/_latest/summary.json
      - results/_latest/users.csv
      - results/_latest/synthetic.json
      - results/_latest/metrics.json
      - results/_latest/report.html
      - results/_latest/paper
      - results/_latest/rebalance
    metrics:
      - results/_latest/headline.json
    plots:
      - results/_latest/plots/levels.csv: {template: scatter, x: level, y: unfairness}
      - results/_latest/plots/users.csv: {template: scatter, x: risk, y: gain}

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
  # It always runs, as an experiment gets past a failed gate and `dvc repro` must not.
  gate:
    cmd: fairgain stage gate --profile ${profile}
    deps:
      - results/${profile}/summary.json
      - results/${profile}/census/.manifest.json
      - results/_latest/headline.json
    always_changed: true
