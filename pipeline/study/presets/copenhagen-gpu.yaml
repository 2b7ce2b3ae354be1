# AlphaZero on 11 x 11 Copenhagen Hnefatafl, sized on paper for a day on one H100.

seeds: [0]

games:
  copenhagen:
    name: tafl(rules=copenhagen)
    evaluate:
      baselines: [uniform]
      games_per_pair: 512
      search: {copenhagen_alphazero: [200]}
      checkpoints: {copenhagen_alphazero: [600, 1200, 1800, 2400]}

runs:
  copenhagen_alphazero:
    game: copenhagen
    learner: alphazero
    device: gpu # add `devices: 8` to share the games between GPUs
    updates: 3000
    batch_size: 1024
    unroll: 64
    simulations: 64
    breadth: 128
    random_moves: 10
    temperature_moves: 30
    discount: 0.995
    replay_size: 500000
    epochs: 2
    minibatch: 2048
    learning_rate: 1e-3
    network: {kind: resnet, channels: 128, blocks: 10, precision: bfloat16}

gates: []
