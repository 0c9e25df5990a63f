"""Seeded random experiments that use every part of the language, and stay bounded."""

import numpy as np

STIMULI, PIXELS = 9, 6
GROUPS = np.array([0, 1, 0, 2, 1, 0, 2, 2, 1])

RULES = [
    "w <- w + eta * post * (pre - post * w)",
    "dw/dt = eta * (post.u * pre - w * sum(w * pre)^2)",
    "w <- w + eta * where(post.u > 0, 1, 0.1) * (pre / sum(abs(pre) + 1) - w)",
    "w <- w + eta * post * (post - bar) * pre\nbar <- bar + 0.3 * (post^2 - bar)",
    "w <- w + eta * mark\nmark <- 0.5 * mark + both\nboth = tanh(pre * post.v - w)",
    "w <- (w + eta * post * seen) / sqrt(1 + mean(w^2))\nseen <- 0.5 * (seen + pre - max(pre))",
]


def expression(rng, names, depth):
    if depth == 0:
        return rng.choice([*names, *names, "gain", "t", f"{rng.uniform(0.1, 2):.2f}"])
    a, b, c = (expression(rng, names, depth - 1) for _ in range(3))
    # Smooth in whatever might tie, so that rounding cannot send the two runs different ways.
    other = rng.choice(names)
    return rng.choice(
        [
            f"({a} + {b})",
            f"({a} - {b} * {c})",
            f"({a} / (1 + {b}^2))",
            f"(-{a}^2 + sin({b}))",
            f"max({a}, {b})",
            f"min({a}, cos({b}))",
            f"sigmoid({a})",
            f"where({other} > 0.123, {a}, {b})",
            f"(sign({other}) * ({other} <= -0.2) * {a})",
            f"({a} - {rng.choice(['mean', 'max', 'min'])}({b}))",
            f"({a} * sum({other}) / 6)",
            f"({a} + {rng.choice(['mean', 'sum', 'max'])}({other}, pools=2))",
        ]
    )


def weights(rng, post, pre, learns):
    form = rng.choice(["dense", "one_to_one"] if learns else ["dense", "low_rank", "one_to_one"])
    if form == "one_to_one" and post == pre:
        return {"kind": "one_to_one", "scale": 0.7}
    if form == "low_rank":
        left, right = rng.normal(size=(post, 3)), rng.normal(size=(pre, 3))
        return {"kind": "low_rank", "left": left / 2, "right": right / 2}
    return {"kind": "dense", "file": rng.normal(size=(post, pre)) / 2}


def random_experiment(seed):
    rng = np.random.default_rng(seed)
    layers, connections, learn = {"eye": {"kind": "input"}}, {}, []
    sizes = {"eye": PIXELS}
    names = ["a", "b", "c"][: rng.integers(1, 4)]
    for name in names:
        fed_by = rng.choice(list(sizes)) if rng.random() < 0.4 else None
        sizes[name] = sizes[fed_by] if fed_by else int(rng.choice([4, 6, 10]))
        known = ["u", "v", "drive", "back", *(["input"] if fed_by else [])]
        layer = {"from": str(fed_by)} if fed_by else {"shape": [2, sizes[name] // 2]}
        if rng.random() < 0.4:
            every = str(rng.choice(["step", "stimulus"]))
            rule = "theta <- theta + eta * (rate - mean(u) - theta)"
            layer["rule"] = {"equations": rule, "initial": {"theta": 0.2}, "every": every}
            known.append("theta")
            learn.append(name)
        pull = expression(rng, [*known, "rate", "lead"], 2)
        lines = [
            f"du/dt = (-u + tanh(drive + back + {pull})) / tau",
            f"v <- tanh({expression(rng, [*known, 'rate', 'clock'], 2)})",
            "dclock/dt = 1 - clock * mean(abs(u))",
            f"rate = tanh(u + {expression(rng, known, 1)})",
            f"lead = winners(u + drive, k={rng.integers(1, 3)}, pools={rng.integers(1, 3)})",
        ]
        layer["equations"] = "\n".join(rng.permutation(lines).tolist())
        layer["initial"] = {"u": str(rng.choice(["0.3", "tanh(drive)", "v + drive"])), "v": -0.4}
        layers[name] = layer
    for index, name in enumerate(names):
        sources = {
            "drive": str(rng.choice(["eye", *names[:index]])),
            "back": f"{rng.choice(names)}.v",
            "back ": f"{rng.choice(names)}.v",
        }
        for target, source in list(sources.items())[: rng.integers(2, 4)]:
            key, learns = f"w{len(connections)}", rng.random() < 0.5
            form = weights(rng, sizes[name], sizes[source.split(".")[0]], learns)
            connections[key] = {"from": source, "to": f"{name}.{target.strip()}", "weights": form}
            if learns:
                text = RULES[0] if form["kind"] == "one_to_one" else str(rng.choice(RULES))
                every = "step" if "/dt" in text else str(rng.choice(["step", "stimulus"]))
                connections[key]["rule"] = {"equations": text, "every": every}
                learn.append(key)
    recorded = [
        f"{name}.{variable}" for name in names for variable in ("rate", "u", "drive", "clock")
    ]
    phases = {
        "train": {
            "steps": int(rng.integers(1, 4)),
            "epochs": 2,
            "order": "given",
            "learn": learn,
            "record": [*recorded, *(f"{name}.weights" for name in connections)],
        },
        "test": {"steps": 5, "record": recorded},
    }
    if not learn:
        del phases["train"]
    for phase in phases.values():
        if rng.random() < 0.5:
            phase["sequences"] = {"by": "group"}
        if rng.random() < 0.5:
            phase["period"] = 0.5 * int(rng.integers(1, phase["steps"] + 1))
    model = {
        "parameters": {"tau": 2, "gain": 0.8, "eta": 0.05},
        "layers": layers,
        "connections": connections,
    }
    return {"model": model, "dt": 0.5, "phases": phases}, rng.normal(size=(STIMULI, PIXELS))
