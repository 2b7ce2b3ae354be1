"""Import-linter holds the layers. This holds the files within them."""

import graphlib

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    graph = grimp.build_graph("pipeline", "rnad_core", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "rnad_core.api" in imports["rnad_core"]
    graphlib.TopologicalSorter(imports).prepare()
