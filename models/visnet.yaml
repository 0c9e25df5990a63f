description: >
  A stack of competitive sheets with local connections and the trace rule, after VisNet (Wallis &
  Rolls 1997). Each sheet inhibits its near neighbours, and keeps its most driven units.
parameters: {side: 16, delta: 0.3, eta: 0.02, active: 16}
layers:
  retina: {kind: input}
  v1: {kind: gabor, from: retina, wavelengths: [32, 16, 8, 4], orientations: 4, spacing: 8}
  amplitude: {from: v1, equations: rate = sqrt(input)}
  normalised: {kind: divisive, from: amplitude}
  scored: {kind: zscore, from: normalised}
  split: {kind: on_off, from: scored}
  v2: &sheet
    shape: [$side, $side]
    equations: rate = winners(drive - surround, k=active)
  v4: *sheet
  it: *sheet
connections:
  to_v2: &feed
    from: split
    to: v2.drive
    weights: {kind: local, radius: 3, value: "uniform(0, 0.06)"}
    rule: {kind: trace, eta: $eta, delta: $delta, decay: 0}
    bounds: l2
  to_v4: {<<: *feed, from: v2, to: v4.drive, weights: &wide {kind: local, radius: 6, value: "uniform(0, 0.17)"}}
  to_it: {<<: *feed, from: v4, to: it.drive, weights: *wide}
  in_v2: {from: v2.drive, to: v2.surround, weights: &blur {kind: distance, wrap: true, value: exp(-d^2 / 8) / (8 * pi)}}
  in_v4: {from: v4.drive, to: v4.surround, weights: *blur}
  in_it: {from: it.drive, to: it.surround, weights: *blur}
