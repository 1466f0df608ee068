"""The configuration keys and the metrics that the code has."""

from guardrail.config.problems import model_in
from guardrail.policy import CustomType, InjectionRule, Policy
from guardrail.worker.metrics import new_registry


def keys(model):
    for name, field in model.model_fields.items():
        inner = model_in(field.annotation)
        if inner in (None, Policy, CustomType, InjectionRule):
            yield name
        else:
            yield from (f"{name}.{key}" for key in keys(inner))


def metrics():
    """The labels of each."""
    registry = new_registry()
    return {
        each._name + "_total" * (each._type == "counter"): each._labelnames
        for each in registry._collector_to_names
        if getattr(each, "_name", "").startswith("guardrail")
    }
