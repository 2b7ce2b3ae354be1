# AlphaZero on Connect Four, with R-NaD and PPO beside it on the same network.

seeds: [0]

games:
  connect_four:
    name: connect_four
    evaluate:
      baselines: [uniform, mcts]
      games_per_pair: 400
      search: {connect_four_alphazero: [64]} # it also enters with no search

runs:
  connect_four_alphazero:
    game: connect_four
    learner: alphazero
    updates: 400
    batch_size: 96 # games of self-play in each update
    simulations: 16
    temperature_moves: 8
    discount: 0.98
    epochs: 3
    minibatch: 128
    optimizer: soap
    learning_rate: 3e-3
    network: {kind: resnet, channels: 16, blocks: 3}

  connect_four_rnad:
    game: connect_four
    learner: rnad
    updates: 400
    batch_size: 32
    unroll: 16
    learning_rate: 3e-3
    network: {kind: resnet, channels: 16, blocks: 3}

  connect_four_ppo:
    game: connect_four
    learner: ppo
    updates: 400
    batch_size: 32
    unroll: 16
    epochs: 1
    entropy_bonus: 0.02
    optimizer: soap
    network: {kind: resnet, channels: 16, blocks: 3}

gates:
  - {run: connect_four_alphazero, metric: win_rate, opponent: uniform, min: 0.93}
  - {run: connect_four_alphazero, simulations: 64, metric: win_rate, opponent: mcts, min: 0.7}
