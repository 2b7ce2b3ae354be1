# A network clones CFR's play. R-NaD then starts from the clone, beside R-NaD from scratch.
# Its curve shows what self-play does to the clone, and its final checkpoint is the best on the way.

seeds: [0, 1, 2]

games:
  leduc:
    name: leduc_poker
    collect: {teacher: cfr, episodes: 50000}

runs:
  leduc_cloning:
    game: leduc
    learner: cloning
    updates: 4000
    batch_size: 256
    learning_rate: 3e-3
    targets: policy # the teacher's whole distribution, where `moves` has one draw from it

  leduc_rnad_distilled:
    game: leduc
    learner: rnad
    start_from: leduc_cloning
    updates: 3000
    batch_size: 768

  leduc_rnad:
    game: leduc
    learner: rnad
    updates: 3000
    batch_size: 768

gates:
  - {run: leduc_cloning, metric: nash_conv, max: 0.1}
