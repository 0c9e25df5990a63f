description: >
  The sparsifying network of Penev & Atick 1996 (eq. 15). K drives each unit, and the units
  inhibit each other through P.
parameters:
  modes: 220
  noise: 0.25       # n of the noise filter, in grey levels
  g: signed         # signed, rectifier or sigmoid
  alpha: 100        # strength of the inhibition; Euler needs dt < 2 tau / (1 + alpha)
  theta: 1.9        # threshold, in standard deviations of the output O
  softness: 0.05    # width of the sigmoid, in the same unit
  tau: 10 ms
  step: min(1.6 * $tau / (1 + $alpha), $tau / 10)     # a stable dt, for experiments to use
require: [alpha >= 0, theta >= 0, softness > 0, tau > 0]
layers:
  retina: {kind: input}
  output: {shape: retina, equations: rate = drive}
  network:
    from: output
    equations: |
      sd = sqrt(mean(input^2))
      drive = where(sd > 0, input / sd, 0)
      du/dt = (-u + drive - alpha * inhibition) / tau
      rate = choose(g, signed=soft_threshold(u, theta),
                       rectifier=relu(u - theta),
                       sigmoid=sigmoid((u - theta) / softness))
      active = choose(g, signed=abs(u), rectifier=u, sigmoid=u) > theta
      # Each unit's part of Hopfield's energy. The area is the integral of g up to u.
      area = choose(g, signed=rate^2 / 2, rectifier=rate^2 / 2,
                       sigmoid=softness * softplus((u - theta) / softness))
      energy = rate * (u - drive + alpha * inhibition / 2) - area
  totals:
    shape: 1
    equations: |
      energy = summed_energy
      active = summed_active
connections:
  K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $modes, power: 1, noise: $noise}}
  P: {from: network, to: network.inhibition, rule: {kind: lfa, of: retina, modes: $modes, power: 0}}
  energies: {from: network.energy, to: totals.summed_energy, weights: constant}
  count: {from: network.active, to: totals.summed_active, weights: constant}
