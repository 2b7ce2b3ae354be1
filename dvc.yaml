# The check stage writes each result's key under artifacts/check: a digest of its settings, files,
# code and libraries. The other stages depend on those, and so run only if an input has changed.
stages:
  check:
    desc: Refuses a mistaken params.yaml before any result is touched, and stamps the keys.
    cmd: sh rnad.sh check --quiet --stamp
    always_changed: true
    params:
      - params.yaml:
    outs:
      - artifacts/check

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
        - reports/${key}/summary.json
        - reports/${key}/matches.csv
        - reports/${key}/ratings.csv
        - reports/${key}/runs.csv
        - reports/${key}/comparisons.csv
        - reports/${key}/replays.json
      metrics:
        - reports/${key}/metrics.json
      plots:
        - reports/${key}/curves.csv:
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
        - artifacts/draw/${key}.json
        - reports/${key}/curves.pdf
        - reports/${key}/curves.svg
        - reports/${key}/head_to_head.pdf
        - reports/${key}/head_to_head.svg
        - reports/${key}/ratings.pdf
        - reports/${key}/ratings.svg
        - reports/${key}/by_decisions.png
        - reports/${key}/by_decisions.pdf
        - reports/${key}/by_decisions.svg
        - reports/${key}/by_updates.png
        - reports/${key}/by_updates.pdf
        - reports/${key}/by_updates.svg
        - reports/${key}/runs.tex
        - reports/${key}/comparisons.tex
        - reports/${key}/ratings.tex
        - reports/${key}/settings.tex
        - reports/${key}/settings.csv
        - reports/${key}/replays.html
      plots:
        - reports/${key}/curves.png
        - reports/${key}/head_to_head.png
        - reports/${key}/ratings.png

  report:
    cmd: sh rnad.sh report --no-figures
    params:
      - params.yaml:
    deps:
      - artifacts/check/reporting.json
      # Checksums of each game's tables and figures: a stage cannot depend on its own folder.
      - artifacts/draw
    outs:
      - reports/index.html
      - reports/README.md

  track:
    desc: Adds to MLflow whatever it lacks, such as the results of stages that DVC skipped.
    cmd: sh rnad.sh track --keep-going
    always_changed: true
    deps:
      - reports/index.html
    outs:
      - .rnad/tracked.json

  gate:
    cmd: sh rnad.sh gate
    always_changed: true
    deps:
      - .rnad/tracked.json
