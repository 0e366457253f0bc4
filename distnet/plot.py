"""The figures of the reports.

Each function takes a result, as an analysis or `distnet.open` returns it, and gives a Matplotlib
figure: change it, or save it with `figure.savefig("name.pdf")` (or .png, or .svg).
"""
