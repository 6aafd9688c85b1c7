"""Sphinx's settings. `python -m tools.manual` builds the manual and runs its examples."""

import fastmath

project = "fastmath"
release = fastmath.__version__

extensions = ["myst_parser"]
# Headings get the anchors that GitHub gives them, so that one link serves in both places.
myst_heading_anchors = 3
smartquotes = False

html_theme = "furo"
html_title = f"fastmath {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
