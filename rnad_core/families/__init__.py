"""The games that come with the package, each with the parts that it brings. Only the catalogue
of games imports them.
"""
