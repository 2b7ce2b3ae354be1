# Rummikub with the full-size network, sized on paper for one GPU and sixteen cores.

seeds: [0]

games:
  rummikub:
    name: rummikub(features=tiles)
    collect: {teacher: greedy, episodes: 300}
    evaluate: {baselines: [uniform, greedy], games_per_pair: 4000}

runs:
  rummikub_actor_critic:
    game: rummikub
    learner: actor_critic
    device: gpu
    workers: 15 # processes for the solver, which sets the pace
    actor_lag: 1 # the next batch is played while this one is learned
    updates: 20000
    batch_size: 256
    discount: 1
    entropy_bonus: 0.15
    entropy_decay: 0.1
    value_weight: 5
    network: {kind: lstm, width: 512, layers: 2, hidden: [512, 256], precision: bfloat16}

gates: []
