# Distribution shift in eleven cells. Both learners become optimal from the training starts; the
# report's "far starts" show what each does where it has seen no demonstration.

seeds: [7]

games:
  corridor:
    name: corridor
    collect: {teacher: heuristic, episodes: 120}
    evaluate: {baselines: [uniform, heuristic], seed: 10007}

runs:
  corridor_cloning:
    game: corridor
    learner: cloning
    updates: 300
    batch_size: 96 # every training episode; the other 24 are held out
    learning_rate: 0.8
    network: {kind: table}

  corridor_reinforce:
    game: corridor
    learner: reinforce
    updates: 300
    batch_size: 32
    learning_rate: 0.3
    network: {kind: table}

gates:
  - {run: corridor_cloning, metric: greedy_return, min: 0.91676}
  - {run: corridor_reinforce, metric: greedy_return, min: 0.91676}
