# R-NaD, PPO and magnetic mirror descent on liar's dice.
# The first three runs have the same network, optimiser, averaging and sweep, and each rival has
# at least as many decisions.

seeds: [0, 1, 2]

games:
  liars_dice:
    name: liars_dice

runs:
  liars_dice_rnad_short:
    game: liars_dice
    learner: rnad
    updates: 750
    batch_size: 512
    uniform_penalty_decay: 0.7
    learning_rate: 0.01
    uniform_penalty: 0.05
    network: {kind: mlp, hidden: [64, 64]}

  liars_dice_ppo:
    game: liars_dice
    learner: ppo
    updates: 750
    batch_size: 512
    export: average
    optimizer: soap
    epochs: 1
    entropy_decay: 0.3
    learning_rate: 0.003
    entropy_bonus: 0.2
    network: {kind: mlp, hidden: [64, 64]}

  liars_dice_mmd:
    game: liars_dice
    learner: ppo
    updates: 750
    batch_size: 512
    magnet: uniform
    export: average
    optimizer: soap
    epochs: 1
    magnet_decay: 0.3
    learning_rate: 0.003
    magnet_weight: 0.2
    network: {kind: mlp, hidden: [64, 64]}

  # Longer, and tuned further.
  liars_dice_rnad:
    game: liars_dice
    learner: rnad
    updates: 7000
    batch_size: 512
    uniform_penalty_decay: 0.7
    learning_rate: 0.016
    uniform_penalty: 0.025
    eta: 0.15
    average_rate: 0.0015
    network: {kind: mlp, hidden: [64, 64]}

gates:
  - {run: liars_dice_rnad, metric: nash_conv, max: 0.08}
