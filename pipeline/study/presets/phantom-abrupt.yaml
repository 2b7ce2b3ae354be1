# R-NaD, PPO and magnetic mirror descent on the abrupt phantom games, with exact exploitability.
# All get the same decisions, network, critic, optimiser, averaging and λ.
# A solve is slow, so solve_every is past the end, and only the last row is solved.

seeds: [0, 1, 2]

games:
  abrupt_ttt:
    name: phantom_ttt(gameversion=abrupt)
  abrupt_hex:
    name: dark_hex(board_size=3,gameversion=adh)

runs:
  abrupt_ttt_rnad:
    game: abrupt_ttt
    learner: rnad
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.004
    uniform_penalty: 0.14
    uniform_penalty_decay: 0.25
    gap: 7
    exploration: 0.1
    trace_lambda: 0.7

  abrupt_ttt_ppo:
    game: abrupt_ttt
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.002
    entropy_bonus: 0.7
    entropy_decay: 0.25
    epochs: 1
    gae_lambda: 0.7

  abrupt_ttt_mmd:
    game: abrupt_ttt
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.002
    magnet: uniform
    magnet_weight: 0.7
    magnet_decay: 0.25
    epochs: 1
    gae_lambda: 0.7

  abrupt_hex_rnad:
    game: abrupt_hex
    learner: rnad
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.004
    uniform_penalty: 0.09
    uniform_penalty_decay: 0.25
    gap: 7
    exploration: 0.1
    trace_lambda: 0.7

  abrupt_hex_ppo:
    game: abrupt_hex
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.002
    entropy_bonus: 0.45
    entropy_decay: 0.25
    epochs: 1
    gae_lambda: 0.7

  abrupt_hex_mmd:
    game: abrupt_hex
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [256, 256], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 10_000
    learning_rate: 0.002
    magnet: uniform
    magnet_weight: 0.45
    magnet_decay: 0.25
    epochs: 1
    gae_lambda: 0.7

gates:
  - {run: abrupt_ttt_rnad, metric: exploitability, max: 0.09}
  - {run: abrupt_hex_rnad, metric: exploitability, max: 0.07}
