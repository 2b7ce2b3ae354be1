# `dvc repro` runs this study. `rnad check` prints it with every default filled in.

# Each run is trained once for each seed, unless it has seeds of its own.
seeds: [0, 1, 2]

games:
  kuhn:
    name: kuhn_poker # `rnad games` lists the games; parameters go in brackets
    collect: {teacher: uniform, episodes: 2000}
    evaluate: {baselines: [uniform, cfr], games_per_pair: 2000}
  leduc:
    name: leduc_poker
    backend: auto # small games are compiled to arrays; tree or host insists
    collect: {teacher: uniform, episodes: 2000}
    # A compiled game's matches are exact. games_per_pair counts only on the host.
    evaluate: {baselines: [uniform, cfr], games_per_pair: 2000}
  junqi:
    name: junqi(board=tiny)
    collect: {teacher: uniform, episodes: 2000}
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 10000}

runs:
  kuhn_rnad:
    game: kuhn
    learner: rnad
    updates: 15000
    batch_size: 256 # games for each update
    learning_rate: 6e-3
    eta: 0.1 # the penalty for straying from the anchor policy
    network: {kind: mlp, hidden: [64, 64]}

  leduc_rnad:
    game: leduc
    learner: rnad
    variant: recipe # the default: R-NaD with the changes that make it converge quickly
    updates: 10000
    batch_size: 768
    learning_rate: 6e-3
    eta: 0.1
    network: {kind: mlp, hidden: [64, 64]}

  # The algorithm and settings as published, which need about a million updates.
  leduc_rnad_published:
    game: leduc
    learner: rnad
    variant: published
    seeds: [0]
    updates: 5000
    batch_size: 512

  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 4000
    batch_size: 64
    unroll: 16 # decisions in each game between updates; a game that ends is replaced at once
    learning_rate: 2e-3
    eta: 0.05
    network: {kind: mlp} # or pyramid

# `dvc repro` fails unless every seed of the run meets the threshold.
gates:
  - {run: kuhn_rnad, metric: nash_conv, max: 0.02}
  - {run: leduc_rnad, metric: nash_conv, max: 0.4}
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.88}
