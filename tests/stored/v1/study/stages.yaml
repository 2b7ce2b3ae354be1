# Stages run as `python -m`, so that a DVC experiment uses the code in its own copy of a checkout.
stages:
  check:
    desc: Refuses a mistaken params.yaml before any result is touched, and stamps the code.
    cmd: python -m pipeline check --quiet --stamp
    always_changed: true
    params:
      - params.yaml:
    outs:
      - artifacts/check: {cache: false}

  collect:
    foreach: ${games}
    do:
      cmd: python -m pipeline collect ${key}
      params:
        - games.${key}
      deps:
        - artifacts/check/training.json
        - artifacts/check/teachers/${key}.json
      outs:
        - artifacts/collect/${key}

  train:
    foreach: ${runs}
    do:
      cmd: python -m pipeline train ${key}
      params:
        - seeds
        - runs.${key}
      deps:
        - artifacts/check/training.json
        # It changes with the run or checkpoint that this one starts from, or plays against.
        - artifacts/check/sources/${key}.json
        # It holds the checksums of the tree, the probes and the trajectories, but not of the deals.
        - artifacts/collect/${item.game}/manifest.json
      outs:
        - artifacts/train/${item.game}/${key}

  evaluate:
    foreach: ${games}
    do:
      cmd: python -m pipeline evaluate ${key}
      params:
        - seeds
        - runs
        - games.${key}
      deps:
        - artifacts/check/reporting.json
        - artifacts/check/guests/${key}.json
        - artifacts/collect/${key}
        - artifacts/train
      outs:
        - reports/${key}/summary.json: {cache: false}
        - reports/${key}/matches.csv: {cache: false}
        - reports/${key}/ratings.csv: {cache: false}
        - reports/${key}/runs.csv: {cache: false}
        - reports/${key}/comparisons.csv: {cache: false}
      metrics:
        - reports/${key}/metrics.json: {cache: false}
      plots:
        - reports/${key}/curves.csv:
            cache: false
            template: curves.vega.json
            title: ${key}
            x: update
            y: mean_return

  draw:
    foreach: ${games}
    do:
      cmd: python -m pipeline report ${key} --no-pages
      deps:
        - artifacts/check/reporting.json
        - reports/${key}/summary.json
        - reports/${key}/curves.csv
      outs:
        - artifacts/draw/${key}.json: {cache: false}
      plots:
        - reports/${key}/curves.png: {cache: false}
        - reports/${key}/head_to_head.png: {cache: false}
        - reports/${key}/ratings.png: {cache: false}

  report:
    cmd: python -m pipeline report --no-figures
    params:
      - params.yaml:
    deps:
      - artifacts/check/reporting.json
      # Checksums of each game's tables and figures: a stage cannot depend on its own folder.
      - artifacts/draw
    outs:
      - reports/index.html: {cache: false}
      - reports/README.md: {cache: false}

  track:
    desc: Adds to MLflow whatever it lacks, such as the results of stages that DVC skipped.
    cmd: python -m pipeline track --keep-going
    always_changed: true
    deps:
      - reports/index.html
    outs:
      - .rnad/tracked.json: {cache: false}

  gate:
    cmd: python -m pipeline gate
    always_changed: true
    deps:
      - .rnad/tracked.json
