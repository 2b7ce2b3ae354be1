# Junqi on the real 12 x 5 board, from self-play alone, sized for a CPU.
# With whole moves, R-NaD turns on its options for long games. `rnad check` prints them.

seeds: [1, 2, 3]

games:
  junqi:
    name: junqi(board=standard, moves=whole)
    evaluate:
      baselines: [uniform, heuristic]
      guests: {champion: trained}
      games_per_pair: 2000

runs:
  junqi_rnad:
    game: junqi
    learner: rnad
    updates: 1200 # the checkpoint `trained` had 12,000
    log_every: 400
    exploration: 0.05 # so short a run would otherwise meet only its own style of play
    deployment_penalty: 0.03 # stronger layouts than by default, and less varied

gates:
  - {run: junqi_rnad, metric: win_rate, opponent: uniform, min: 0.95}
  - {run: junqi_rnad, metric: win_rate, opponent: heuristic, min: 0.9}
