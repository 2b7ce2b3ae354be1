# The check stage writes each result's digest under artifacts/check. It covers the settings, files,
# code and libraries. The other stages depend on those, and so run only if an input has changed.
stages:
  check:
    desc: Refuses a mistaken params.yaml before any result is touched, and stamps the digests.
    cmd: sh rnad.sh check --quiet --stamp
    always_changed: true
    params:
      - params.yaml:
    outs:
      - artifacts/check: {cache: false}

  collect:
    foreach: ${games}
    do:
      cmd: sh rnad.sh collect ${key}
      deps:
        - artifacts/check/teachers/${key}.json
      outs:
        - artifacts/collect/${key}

  train:
    foreach: ${runs}
    do:
      cmd: sh rnad.sh train ${key}
      params:
        - seeds
        - runs.${key}
      deps:
        - artifacts/check/sources/${key}.json
        # It holds the checksums of the tree, the probes and the trajectories, but not of the deals.
        - artifacts/collect/${item.game}/manifest.json
      outs:
        - artifacts/train/${item.game}/${key}

  evaluate:
    foreach: ${games}
    do:
      cmd: sh rnad.sh evaluate ${key}
      deps:
        - artifacts/check/guests/${key}.json
        - artifacts/collect/${key}
        - artifacts/train/${key}
      outs:
        - reports/${key}/summary.json: {cache: false}
        - reports/${key}/matches.csv: {cache: false}
        - reports/${key}/ratings.csv: {cache: false}
        - reports/${key}/runs.csv: {cache: false}
        - reports/${key}/comparisons.csv: {cache: false}
        - reports/${key}/replays.json: {cache: false}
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
      cmd: sh rnad.sh report ${key} --no-pages
      deps:
        - artifacts/check/reporting.json
        - reports/${key}/summary.json
        - reports/${key}/curves.csv
      outs:
        - artifacts/draw/${key}.json: {cache: false}
        - reports/${key}/curves.pdf: {cache: false}
        - reports/${key}/curves.svg: {cache: false}
        - reports/${key}/head_to_head.pdf: {cache: false}
        - reports/${key}/head_to_head.svg: {cache: false}
        - reports/${key}/ratings.pdf: {cache: false}
        - reports/${key}/ratings.svg: {cache: false}
        - reports/${key}/by_decisions.png: {cache: false}
        - reports/${key}/by_decisions.pdf: {cache: false}
        - reports/${key}/by_decisions.svg: {cache: false}
        - reports/${key}/by_updates.png: {cache: false}
        - reports/${key}/by_updates.pdf: {cache: false}
        - reports/${key}/by_updates.svg: {cache: false}
        - reports/${key}/runs.tex: {cache: false}
        - reports/${key}/comparisons.tex: {cache: false}
        - reports/${key}/ratings.tex: {cache: false}
        - reports/${key}/settings.tex: {cache: false}
        - reports/${key}/settings.csv: {cache: false}
        - reports/${key}/replays.html: {cache: false}
      plots:
        - reports/${key}/curves.png: {cache: false}
        - reports/${key}/head_to_head.png: {cache: false}
        - reports/${key}/ratings.png: {cache: false}

  report:
    cmd: sh rnad.sh report --no-figures
    params:
      - params.yaml:
    deps:
      - artifacts/check/reporting.json
      # Checksums of each game's tables and figures: a stage cannot depend on its own folder.
      - artifacts/draw
    outs:
      - reports/index.html: {cache: false}
      - reports/README.md: {cache: false}
      - reports/inputs.json: {cache: false}

  track:
    desc: Adds to MLflow whatever it lacks, such as the results of stages that DVC skipped.
    cmd: sh rnad.sh track --keep-going
    always_changed: true
    deps:
      - reports/index.html
    outs:
      - .rnad/tracked.json: {cache: false}

  gate:
    cmd: sh rnad.sh gate
    always_changed: true
    deps:
      - .rnad/tracked.json
