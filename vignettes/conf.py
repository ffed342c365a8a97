"""The configuration of the site, which `nox -s docs` builds."""

import fsel

project = "fsel"
release = fsel.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = False
html_show_sourcelink = False

# So that links to headings, which work in plain Markdown, work on the site too.
myst_heading_anchors = 3
# The docstrings write code between single backticks, and give their own types.
default_role = "code"
smartquotes = False  # a value such as "pearson" is copied into code
autodoc_typehints = "none"
numpydoc_show_class_members = False


def _without_a_constructor(app, what, name, item, options, signature, annotation):
    """Leave out the arguments of the classes that only fsel constructs."""
    if what == "class" and not name.endswith("Selector"):
        return "", None
    return None


def setup(app):
    app.connect("autodoc-process-signature", _without_a_constructor, priority=100)
