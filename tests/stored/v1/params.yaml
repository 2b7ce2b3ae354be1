seeds: [0]
games:
  kuhn: {name: kuhn_poker, collect: {episodes: 4, probes: 4}, evaluate: {games_per_pair: 2}}
runs:
  small: {game: kuhn, learner: rnad, updates: 20, batch_size: 16, network: {hidden: [4]}}
