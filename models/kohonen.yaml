description: >
  A self-organising map, as Kohonen (1982) first gave it. Inputs and weights have unit length, so
  the unit with the greatest drive is the nearest. It and its neighbours learn.
parameters: {side: 12, reach: 8, eta: 0.1}
layers:
  point: {kind: input}
  scaled: {from: point, equations: rate = input / sqrt(sum(input^2))}
  map:
    shape: [$side, $side]
    equations: |
      winner = winners(drive)
      rate = near
connections:
  feed:
    from: scaled
    to: map.drive
    weights: {kind: normal}
    rule: {kind: instar, eta: $eta}
    bounds: l2
  neighbours:
    from: map.winner
    to: map.near
    weights: {kind: distance, value: exp(-(d / reach)^2 / 2)}
