# The study that `dvc repro` runs. docs/pipeline.md describes every key.
profile: quick

profiles:
  # Shows the effect on real data in a few minutes.
  quick:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: 2000}
    learners:
      small-fc:
        levels: [0.1, 0.3, 0.5, 0.7]
        settings: {engine: auto, clip: 1.0, batch_size: 256, epochs: 30, learning_rate: 0.01}
      dpboost:
        levels: [100, 50, 10, 5]
        settings: {gradients: clip}
      dpxgboost:
        levels: [100, 10, 1, 0.1]
        settings: {gradients: clip}
      dp-gbm:
        levels: [100, 10, 3, 1]
    tune:
      use_winner: false
      models: 2
      grids:
        small-fc: {learning_rate: [0.003, 0.01, 0.03], units: [32, 64]}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: [small-fc]
    audit:
      defenses: [round1, round2, round3, temp5, temp15]
      attacks: [loss]
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: [small-fc], levels: [0.1], passes: 2, keep_gain: 0.87}
    census:
      # An ordinary model, the private one that `train` makes, and each with a remedy.
      adult:
        data: adult
        train_size: 4000
        learner: [xgboost-default, dp-gbm]
        epsilon: 3
        defense: flip5
        compare: true
        group: [sex, race]
    train:
      adult: {data: adult, epsilon: 3, register: adult}
    groups:
      adult:
        data: adult
        group: [sex, income]
        method: [dpsgd, dpsgd-f, global-adapt, early-stopping, fair-exponential, fair-no-regret]
        epsilon: 1
        epochs: 10
        learning_rate: [0.003, 0.01]
    federated: {}
    allot:
      counties: {data: counties, id: county, count: population, epsilon: 0.01, budget: 1.0e+9}
    threshold:
      counties: {data: counties, id: county, rule: population >= 10000, epsilon: [0.01, 0.1]}
    compute: {device: auto, workers: null, scheduler: null}

  # The quick study's network, rebalanced at every level.
  rebalance:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: 2000}
    learners:
      small-fc: {levels: [0.1, 0.3, 0.5, 0.7]}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit:
      defenses: [round1, round2, round3, temp5, temp15]
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: [small-fc], levels: [], passes: 2, keep_gain: 0.87, reward_budget: 1.0}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  # Checks the installation. It is too small to measure anything.
  smoke:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: 200}
    learners:
      small-fc:
        levels: [0.1, 0.7]
        settings: {engine: fleet, batch_size: 100, epochs: 2}
      small-fc-opacus:
        kind: small-fc
        levels: [0.1]
        settings: {engine: opacus, batch_size: 100, epochs: 2}
    tune:
      use_winner: true
      models: 1
      grids:
        small-fc: {learning_rate: [0.01, 0.1]}
    users: {count: 10, select: spread}
    game: {kind: multi-sample, games: 20}
    compare: [small-fc]
    audit:
      defenses: [round1]
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: [small-fc], levels: [0.1]}
    census:
      adult: {data: adult, train_size: 200, sigma: 0.1, epochs: 1, models: 12, confirm: 4, games: 4}
    train:
      adult: {data: adult, epsilon: 3, register: smoke}
    groups:
      adult: {data: adult, group: sex, method: dpsgd, train_size: 200, epochs: 1, runs: 2}
    federated: {}
    allot:
      counties: {data: counties, count: population, epsilon: 0.01, method: clamp, draws: 20}
    threshold:
      counties: {data: counties, rule: population >= 10000, epsilon: 0.01}
    compute: {device: cpu, workers: 1}

  # Fine-tunes distilgpt2 on made-up messages. It needs the extra `language`, and downloads the model.
  language:
    seed: 0
    only: {data: [], learners: []}
    data:
      messages: {source: data/messages/messages.csv, text: message, user: sender, train_size: 100}
    learners:
      distilgpt2:
        kind: "hf:distilbert/distilgpt2"
        epsilons: [3]
        settings: {epochs: 1}
    tune: {use_winner: false, models: 1, grids: {}}
    users: {count: 10, select: random}
    game: {kind: multi-sample, games: 8}
    compare: []
    audit: {defenses: [], delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census:
      messages:
        data: data/messages/messages.csv
        text: message
        user: sender
        learner: "hf:distilbert/distilgpt2"
        canaries: 5
    train:
      messages:
        data: data/messages/messages.csv
        text: message
        user: sender
        learner: "hf:distilbert/distilgpt2"
        epsilon: 8
        rows_per_person: 2
        register: messages
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  # The paper's whole study, with the settings of its appendix B. It needs GPUs, and the data sets
  # that `fairgain data` lists. Name some data sets or learners under `only` to run a part of it.
  paper:
    seed: 0
    only: {data: [], learners: []}
    data:
      femnist: {source: femnist, train_size: all, train_users: 500, min_records: 101}
      celeba: {source: celeba, train_size: all, train_users: 2000, min_records: 11}
      adult: {source: adult, train_size: all}
      texas: {source: texas, train_size: 50000}
    learners:
      convnet:
        data: [femnist, celeba]
        levels: [0.1, 0.3, 0.5, 0.7]
        settings: {kernel: 5, channels: 64, units: 512, batch_size: 512, epochs: 50}
      resnet18:
        data: [femnist, celeba]
        levels: [0.1, 0.3, 0.5, 0.7]
        settings: {batch_size: 512, epochs: 50}
      fc:
        data: [adult, texas]
        levels: [0.1, 0.3, 0.5, 0.7]
        settings: {layers: 5, units: 500, batch_size: 512, epochs: 50}
      dpboost:
        data: [adult, texas]
        levels: [100, 50, 10, 5]
        game: one-sample
        settings:
          {num_leaves: 30, max_depth: 10, my_n_trees: 50, inner_boost_round: 50, gradients: filter}
      dpxgboost:
        data: [adult, texas]
        levels: [100, 10, 1, 0.1]
        game: one-sample
        settings: {n_trees: 20, subsample: 0.2, max_depth: 6, gradients: filter}
    tune:
      use_winner: false
      models: 1
      grids:
        convnet:
          kernel: [3, 5]
          channels: [32, 64, 128]
          units: [256, 512, 1024]
          batch_size: [64, 128, 512]
        fc: {layers: [3, 5, 10], units: [100, 500, 1000]}
        dpboost:
          num_leaves: [20, 30, 50, 100]
          max_depth: [3, 6, 10]
          my_n_trees: [20, 30, 50]
          inner_boost_round: [20, 30, 50]
        dpxgboost: {n_trees: [10, 20, 30], subsample: [0.1, 0.2, 0.3], max_depth: [3, 6, 10]}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: [convnet, resnet18, fc]
    audit:
      defenses: [top1, top2, round1, round2, round3, temp5, temp15]
      accountant: rdp
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: []}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  # The studies of docs/findings.md. Each plays the paper's protocol, and takes a census beside it.
  # They share no YAML anchor, as `dvc exp run -S` would then change all of them, or none.
  findings-adult:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: all}
    learners:
      small-fc: {levels: [0.1]}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit: {defenses: [], accountant: rdp, delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census:
      weak: {data: adult, sigma: 0.1, group: [income, sex, race]}
      strong: {data: adult, sigma: 0.7, confirm: 0}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  findings-noise:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: 4000}
    learners:
      small-fc: {levels: [0.1, 0.7]}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: [small-fc]
    audit:
      defenses: [round1, round2, round3, temp5, temp15]
      accountant: rdp
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: []}
    census:
      levels:
        data: adult
        train_size: 4000
        sigma: [0.1, 0.3, 0.5, 0.7]
        defense: [round1, round2, round3, temp5, temp15]
        models: 400
        confirm: 0
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  findings-femnist:
    seed: 0
    only: {data: [], learners: []}
    data:
      femnist: {source: femnist, train_size: all, train_users: 10}
    learners:
      convnet:
        levels: [0.1]
        settings: {channels: 8, units: 32, batch_size: 128, epochs: 10, learning_rate: 0.01}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 80, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit:
      defenses: [top1, top2, round1, round2, round3, temp5, temp15]
      accountant: rdp
      delta: 1.0e-5
      confidence: 0.95
    rebalance: {learners: []}
    census:
      levels:
        data: femnist
        learner: small-fc
        epochs: 10
        sigma: [0.1, 0.7]
        defense: [top1, top2, round1, round2, round3, temp5, temp15]
        models: 100
        confirm: 0
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  findings-trees:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: all}
    learners:
      dpboost-filter: {kind: dpboost, levels: [100], settings: {gradients: filter}}
      dpboost-clip: {kind: dpboost, levels: [100], settings: {gradients: clip}}
      dpxgboost: {levels: [100], settings: {gradients: filter}}
      xgboost: {}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit: {defenses: [], accountant: rdp, delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census:
      dpboost-filter:
        data: adult
        learner: dpboost
        budget: 100
        settings: {gradients: filter}
        models: 200
        games: 1000
      dpboost-clip:
        data: adult
        learner: dpboost
        budget: 100
        settings: {gradients: clip}
        models: 200
        games: 1000
      dpxgboost:
        data: adult
        learner: dpxgboost
        budget: 100
        settings: {gradients: filter}
        models: 200
        games: 1000
      xgboost: {data: adult, learner: xgboost}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  findings-dp-gbm:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: all}
    learners:
      dp-gbm: {levels: [3, 1]}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit: {defenses: [], delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census:
      levels: {data: adult, epsilon: [3, 1], group: [income, sex, race]}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  # So few rows that DPBoost leaks at all.
  findings-filter:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: 2000}
    learners:
      dpboost-filter: {kind: dpboost, levels: [100, 50], settings: {gradients: filter}}
      dpboost-clip: {kind: dpboost, levels: [100, 50], settings: {gradients: clip}}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit: {defenses: [], accountant: rdp, delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census: {}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}

  # The paper's own network. Without a GPU, run `dvc repro census` alone: the protocol takes days.
  findings-fc:
    seed: 0
    only: {data: [], learners: []}
    data:
      adult: {source: adult, train_size: all}
    learners:
      fc: {levels: [0.1, 0.7]}
    tune: {use_winner: false, models: 2, grids: {}}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    compare: []
    audit: {defenses: [], accountant: rdp, delta: 1.0e-5, confidence: 0.95}
    rebalance: {learners: []}
    census:
      everyone: {data: adult, learner: fc, sigma: [0.1, 0.7], models: 4, games: 2, group: [income, sex, race]}
      sample: {data: adult, learner: fc, sigma: [0.1, 0.7], train_size: 4000, confirm: 0}
    groups: {}
    federated: {}
    allot: {}
    threshold: {}
    compute: {device: auto, workers: null, scheduler: null}
