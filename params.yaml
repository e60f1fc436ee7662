# The study that `dvc repro` runs. docs/pipeline.md describes every key.
profile: quick

profiles:
  # Shows the effect on real data in a few minutes.
  quick:
    seed: 0
    data:
      adult: {source: adult, train_size: 2000}
    learners:
      small-fc:
        levels: [0.1, 0.3, 0.5, 0.7]
        settings: {engine: auto, clip: 1.0, batch_size: 256, epochs: 30, learning_rate: 0.01}
    tune:
      use_winner: false
      models: 2
      grids:
        small-fc: {learning_rate: [0.003, 0.01, 0.03], units: [32, 64]}
    users: {count: 100, select: spread}
    game: {kind: multi-sample, games: 1000}
    audit:
      defenses: [round1, round2, round3, temp5, temp15]
      delta: 1.0e-5
      confidence: 0.95
    compute: {device: cpu, workers: null}

  # Checks the installation. It is too small to measure anything.
  smoke:
    seed: 0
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
    audit:
      defenses: [round1]
      delta: 1.0e-5
      confidence: 0.95
    compute: {device: cpu, workers: 1}
