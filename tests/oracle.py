"""The meaning of a circuit as a plain NumPy loop, which shares no code with neurosim.

It reads an experiment as a dict with arrays in place of files, shows one stimulus at a time,
keeps every weight in a full matrix, and evaluates the equations with Python's own `eval`.
"""

import re
from types import SimpleNamespace

import numpy as np


def equations_of(text):
    found = {}
    for line in filter(str.strip, text.splitlines()):
        left, sign, right = re.match(r"\s*(\S+) (=|<-) (.*)", line).groups()
        if left.endswith("/dt"):
            found[left[1:-3]] = "d", right
        else:
            found[left] = sign, right
    return found


def functions(width):
    """The language's functions, with reductions over a last axis of `width`."""

    def pooled(x, pools):
        x = np.broadcast_to(x, (*np.shape(x)[:-1], width)).astype(float)
        return x.reshape(*x.shape[:-1], pools, -1)

    def reduction(reduce, elementwise=None):
        def apply(x, other=None, pools=1):
            if other is not None:
                return elementwise(x, other)
            result = reduce(pooled(x, pools), axis=-1)
            return np.repeat(result, width // pools, axis=-1) if pools > 1 else result

        return apply

    def winners(x, k=1, pools=1):
        result = np.zeros((pools, width // pools))
        for row, values in zip(result, pooled(x, pools), strict=True):
            row[sorted(range(len(values)), key=lambda i: (-values[i], i))[:k]] = 1
        return result.ravel()

    return {
        **{
            n: getattr(np, n) for n in ["abs", "sign", "exp", "sqrt", "tanh", "sin", "cos", "where"]
        },
        "sum": reduction(np.sum),
        "mean": reduction(np.mean),
        "max": reduction(np.max, np.maximum),
        "min": reduction(np.min, np.minimum),
        "winners": winners,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    }


class Lookup(dict):
    def __init__(self, known, missing):
        super().__init__(known)
        self.missing = missing

    def __missing__(self, name):
        return self.missing(name)


class Oracle:
    def __init__(self, spec, images):
        self.spec, self.images, self.dt = spec, images.reshape(len(images), -1), spec.get("dt", 1)
        model = spec["model"]
        self.layers, self.connections = model["layers"], model.get("connections", {})
        self.parameters = model.get("parameters", {})
        self.equations = {n: equations_of(s.get("equations", "")) for n, s in self.layers.items()}
        self.rules, self.learned = {}, {}
        for name, owner in {**self.layers, **self.connections}.items():
            if rule := owner.get("rule"):
                self.rules[name] = equations_of(rule["equations"])
                for variable, (sign, _) in self.rules[name].items():
                    if sign != "=":
                        self.learned[name, variable] = rule.get("initial", {}).get(variable, 0.0)
        for name, connection in self.connections.items():
            weights = connection["weights"]
            if weights["kind"] == "one_to_one":
                matrix = np.eye(self.size(connection["to"])) * weights.get("scale", 1)
            elif weights["kind"] == "low_rank":
                matrix = weights["left"] @ weights["right"].T
            else:
                matrix = weights["file"]
            self.learned[name, "w"] = matrix

    def size(self, reference):
        layer = self.layers[reference.split(".")[0]]
        if "kind" in layer:
            return self.images.shape[1]
        return self.size(layer["from"]) if "from" in layer else int(np.prod(layer["shape"]))

    def evaluate(self, text, width, missing):
        known = {**functions(width), **self.parameters, "t": self.clock * self.dt}
        return np.asarray(eval(text.replace("^", "**"), {}, Lookup(known, missing)), float)

    def in_layer(self, layer, text):
        width = self.size(layer)
        return np.broadcast_to(
            self.evaluate(text, width, lambda n: self.get(f"{layer}.{n}")), width
        )

    def get(self, reference):
        """A variable's value, from the present states and weights."""
        layer, _, name = reference.partition(".")
        name, spec = name or "rate", self.layers[layer]
        if "kind" in spec:
            return self.stimulus
        if (layer, name) in self.learned:
            return np.broadcast_to(self.learned[layer, name], self.size(layer))
        if name in self.equations[layer]:
            sign, text = self.equations[layer][name]
            if sign == "=":
                return self.in_layer(layer, text)
            if (layer, name) not in self.states:
                self.states[layer, name] = self.in_layer(
                    layer, str(spec.get("initial", {}).get(name, 0))
                )
            return self.states[layer, name]
        total = self.get(spec["from"]) if name == "input" and "from" in spec else 0
        for key, connection in self.connections.items():
            if connection["to"] == f"{layer}.{name}":
                total = total + self.learned[key, "w"] @ self.get(connection["from"])
        return total

    def in_rule(self, owner, text):
        if owner in self.layers:
            return self.in_layer(owner, text)
        connection = self.connections[owner]
        pre, post = (connection[end].split(".")[0] for end in ("from", "to"))

        def missing(name):
            side, _, variable = name.partition("__")
            if side == "pre":
                return self.get(f"{pre}.{variable}" if variable else connection["from"])[None, :]
            if side == "post":
                return self.get(f"{post}.{variable}")[:, None]
            if (owner, name) in self.learned:
                return self.learned[owner, name]
            return self.in_rule(owner, self.rules[owner][name][1])

        return self.evaluate(re.sub(r"\b(pre|post)\.", r"\1__", text), self.size(pre), missing)

    def advanced(self, old, sign, value):
        return value if sign == "<-" else old + self.dt * value

    def step(self):
        new = {
            (layer, name): self.advanced(old, sign, self.in_layer(layer, text))
            for (layer, name), old in self.states.items()
            for sign, text in [self.equations[layer][name]]
        }
        change = max((np.abs(new[key] - self.states[key]).max() for key in new), default=0)
        self.states, self.clock = new, self.clock + 1
        return change / self.dt

    def learn(self, owners, last):
        new = {}
        for owner in owners:
            spec = {**self.layers, **self.connections}[owner]
            if last or spec["rule"].get("every") != "stimulus":
                for name, (sign, text) in self.rules[owner].items():
                    if sign != "=":
                        value = self.in_rule(owner, text)
                        new[owner, name] = self.advanced(self.learned[owner, name], sign, value)
                if spec.get("weights", {}).get("kind") == "one_to_one":
                    new[owner, "w"] = np.diag(np.diag(new[owner, "w"]))
        self.learned.update(new)

    def reset(self):
        self.states, self.clock = {}, 0
        for layer, equations in self.equations.items():
            for name, (sign, _) in equations.items():
                if sign != "=":
                    self.get(f"{layer}.{name}")

    def show(self, phase):
        """Run the present stimulus. Return its recordings and its number of steps."""
        period = round(phase.get("period", 0) / self.dt)
        kept = {name: [] for name in phase.get("record", []) if name.split(".")[0] in self.layers}
        for step in range(1, phase["steps"] + 1):
            steady = self.step() < phase.get("tolerance", 1e-6) and phase.get("until") == "steady"
            last = steady or step == phase["steps"]
            if step % period == 0 if period else last:
                for name, values in kept.items():
                    values.append(self.get(name))
            self.learn(phase.get("learn", []), last)
            if last:
                break
        return SimpleNamespace(kept={n: v if period else v[0] for n, v in kept.items()}, steps=step)

    def run(self, groups=None):
        results = {}
        for name, phase in self.spec["phases"].items():
            assert phase.get("order") == "given" or "learn" not in phase
            indices = np.arange(len(self.images))
            sequences = indices[:, None]
            if "sequences" in phase:
                sequences = [indices[groups == group] for group in dict.fromkeys(groups)]
            shown = {}
            for sequence in list(sequences) * phase.get("epochs", 1):
                for index in sequence:
                    self.stimulus = self.images[index]
                    if index == sequence[0]:
                        self.reset()
                    shown[index] = self.show(phase)
            for recorded in phase.get("record", []):
                owner = recorded.split(".")[0]
                if owner in self.connections:
                    results[f"{name}/{recorded}"] = self.learned[owner, "w"]
                else:
                    results[f"{name}/{recorded}"] = np.array(
                        [shown[i].kept[recorded] for i in indices]
                    )
            if "until" in phase:
                results[f"{name}/stop_time"] = np.array([shown[i].steps * self.dt for i in indices])
        return results


def assert_agrees(results, expected, tolerance=1e-9):
    assert expected
    for name, values in expected.items():
        assert np.isfinite(values).all()
        found = results[name].values.reshape(values.shape)
        np.testing.assert_allclose(found, values, rtol=tolerance, atol=tolerance, err_msg=name)
