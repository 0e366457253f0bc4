"""How a Dataset holds mixtures, and the recipe for their features.

A result of `stratify` has other genes and features, so the dimensions are `member` and `term`.
"""

from collections.abc import Sequence

import xarray as xr

from distnet.errors import InputError
from distnet.subtypes.mixture.kernels.parameters import Mixture
from distnet.subtypes.mixture.model import stacked, trimmed

_RECIPE = (
    "feature_of",
    "background_rate",
    "passenger_rate",
    "unseen_passengers",
    "typical_exposure",
)
_DIMS = {"gene": "member", "feature": "term"}
_AXES = {
    "frequency": ("term", "component"),
    "slope": ("term",),
    "share": ("component",),
    "detection": ("level",),
    "centre": ("component",),
    "spread": (),
}


def as_dataset(models: Sequence[Mixture], features: xr.Dataset) -> xr.Dataset:
    """Mixtures with different k. The components beyond a k are 0."""
    variables = {f"mixture_{n}": (("k", *_AXES[n]), x) for n, x in stacked(models).items()}
    held = [name for name in _RECIPE if name in features]
    recipe = features[held].reset_coords(drop=True).rename({n: f"mixture_{n}" for n in held})
    recipe = recipe.rename({dim: own for dim, own in _DIMS.items() if dim in recipe.dims})
    rules = features[[name for name in features.data_vars if str(name).startswith("rule_")]]
    fits = recipe.assign(variables).assign(rules.data_vars).drop_attrs()
    return fits.assign_coords(k=[len(model.share) for model in models]).compute()


def mixture_in(fit: xr.Dataset) -> Mixture:
    """The mixture of a Dataset that has one k."""
    if fit["mixture_share"].size != fit.sizes["component"]:
        raise InputError("This fit has several k. Choose one, as in fit.sel(k=4).")
    fit = fit.squeeze("k") if "k" in fit.dims else fit
    arrays = {name: fit[f"mixture_{name}"].transpose(*dims).values for name, dims in _AXES.items()}
    return trimmed(Mixture(**arrays))


def recipe_in(fit: xr.Dataset) -> xr.Dataset:
    """What `counted` takes."""
    recipe = fit[[f"mixture_{name}" for name in _RECIPE]].reset_coords(drop=True).compute()
    names = {f"mixture_{name}": name for name in _RECIPE}
    return recipe.rename(names | {own: dim for dim, own in _DIMS.items()})
