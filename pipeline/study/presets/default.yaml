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
    backend: auto # small games are tabulated; tree or host insists
    collect: {teacher: uniform, episodes: 2000}
    # A tabulated game's matches are exact. games_per_pair counts only where they are sampled.
    evaluate: {baselines: [uniform, cfr], games_per_pair: 2000}
  junqi:
    name: junqi(board=tiny)
    collect: {teacher: uniform, episodes: 2000}
    evaluate: {baselines: [uniform, heuristic], games_per_pair: 10000}

runs:
  kuhn_rnad:
    game: kuhn
    learner: rnad
    updates: 2000
    batch_size: 4096 # games for each update
    learning_rate: 1e-2
    eta: 0.3 # the penalty for straying from the anchor policy
    uniform_penalty: 0.002 # steadies learning, and blurs the result
    uniform_penalty_decay: 0.1
    gap: 8 # how far below the likeliest action's logit another may sink
    critic_hidden: [32, 32]
    network: {kind: mlp, hidden: [32, 32]}

  leduc_rnad:
    game: leduc
    learner: rnad
    variant: recipe # the default: R-NaD with the changes that make it converge quickly
    updates: 3000
    batch_size: 2048
    learning_rate: 2e-2
    learning_rate_decay: 0.05 # the share that is left at the end
    eta: 0.07
    uniform_penalty: 0.006
    uniform_penalty_decay: 0.4
    gap: 6.5
    force_floor: 0.1
    trace_lambda: 0.95
    critic_hidden: [32, 32]
    critic_rate: 1e-2
    network: {kind: mlp, hidden: [64, 64]}

  # The algorithm and settings as published, which need about a million updates.
  leduc_rnad_published:
    game: leduc
    learner: rnad
    variant: published
    seeds: [0]
    updates: 1000
    batch_size: 512

  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 2000
    batch_size: 64
    unroll: 16 # decisions in each game between updates; a game that ends is replaced at once
    learning_rate: 4e-3
    eta: 0.05
    exploration: 0.2
    trace_lambda: 0.8
    network: {kind: mlp, hidden: [32, 32]} # or pyramid

# `dvc repro` fails unless every seed of the run meets the threshold.
gates:
  - {run: kuhn_rnad, metric: nash_conv, max: 0.005}
  - {run: leduc_rnad, metric: nash_conv, max: 0.09}
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.88}
