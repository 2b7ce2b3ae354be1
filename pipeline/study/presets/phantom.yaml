# R-NaD, PPO and magnetic mirror descent on the classical phantom games, with exact exploitability.
# All get the same decisions, network, critic, optimiser and averaging, and the same size of sweep.

seeds: [0, 1, 2]

games:
  ttt:
    name: phantom_ttt
  hex:
    name: dark_hex(board_size=3)

runs:
  ttt_rnad:
    game: ttt
    learner: rnad
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.005
    uniform_penalty: 0.035
    uniform_penalty_decay: 0.5
    gap: 7

  ttt_ppo:
    game: ttt
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.002
    entropy_bonus: 0.25
    entropy_decay: 0.5
    epochs: 1

  ttt_mmd:
    game: ttt
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.002
    magnet: uniform
    magnet_weight: 0.25
    magnet_decay: 0.5
    epochs: 1

  hex_rnad:
    game: hex
    learner: rnad
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.005
    uniform_penalty: 0.008
    uniform_penalty_decay: 0.5
    gap: 7

  hex_ppo:
    game: hex
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.005
    entropy_bonus: 0.25
    entropy_decay: 0.5
    epochs: 1

  hex_mmd:
    game: hex
    learner: ppo
    decisions: 10_000_000
    batch_size: 512
    network: {kind: mlp, hidden: [128, 128], shared_torso: true}
    critic: two_sided
    critic_hidden: [128, 128]
    optimizer: soap
    export: average
    solve_every: 1200
    learning_rate: 0.005
    magnet: uniform
    magnet_weight: 0.08
    magnet_decay: 0.5
    epochs: 1

gates:
  - {run: ttt_rnad, metric: exploitability, max: 0.04}
  - {run: hex_rnad, metric: exploitability, max: 0.005}
