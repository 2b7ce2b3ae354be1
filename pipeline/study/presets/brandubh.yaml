# AlphaZero on the smallest tafl board, with R-NaD beside it on the same network.

seeds: [0]

games:
  brandubh:
    name: tafl(rules=brandubh)
    collect: {episodes: 100}
    evaluate:
      # Add mcts for a stronger yardstick. Its playouts take minutes for each entrant.
      baselines: [uniform]
      games_per_pair: 400
      search: {brandubh_alphazero: [32]}
      checkpoints: {brandubh_alphazero: [100, 200, 300, 400]}

runs:
  brandubh_alphazero:
    game: brandubh
    learner: alphazero
    updates: 500
    batch_size: 64 # games side by side
    unroll: 24 # moves in each between updates, so that no search waits for a long game
    simulations: 16
    breadth: 32 # a node keeps its likeliest moves
    temperature_moves: 12
    discount: 0.97
    epochs: 3
    minibatch: 128
    optimizer: soap
    learning_rate: 3e-3
    network: {kind: resnet, channels: 16, blocks: 2}

  brandubh_rnad:
    game: brandubh
    learner: rnad
    updates: 400
    batch_size: 32
    unroll: 16
    learning_rate: 3e-3
    eta: 0.02
    uniform_penalty: 0.002
    network: {kind: resnet, channels: 16, blocks: 2}

gates:
  - {run: brandubh_alphazero, simulations: 32, metric: win_rate, opponent: uniform, min: 0.95}
