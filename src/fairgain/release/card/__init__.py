"""card.html: a model in plain words, made from model.json and the weights alone.

`Model.save` writes it, so it cannot be in `report`. It is a package because an MLflow model carries
only the modules directly in `release`: a server needs neither this code nor Jinja.
"""
