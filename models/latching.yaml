description: >
  Our variant of the LFA network, not the paper's, which needs a global winner-take-all. Units
  turn on one at a time, where the output is worst predicted, and stay on. A shared threshold
  jumps at each recruit and then decays, which gives the units that are on time to settle.
parameters:
  modes: 220
  points: 64        # no unit is recruited after this many
  noise: 0.25       # n of the noise filter, in grey levels
  decay: 0.1        # speed of the threshold's decay, in 1 / tau
  jump: 3           # factor by which each recruit raises the threshold
  tau: 10 ms
  step: 0.4 * $tau  # a stable dt, for experiments to use
require: [points >= 1, points <= modes, decay > 0, jump >= 1, tau > 0]
layers:
  retina: {kind: input}
  output: {shape: retina, equations: rate = drive}
  network:
    from: output
    rule: {kind: lfa_diagonal, of: retina, modes: $modes}     # gives pxx
    equations: |
      residual = input - predicted
      open = sum(active) < points
      dwait/dt = open * decay / tau
      bar = max(abs(input)) * exp(log(jump) * sum(active) - wait)
      candidate = winners(abs(residual) * (1 - active))
      active <- max(active, open * candidate * (abs(residual) > bar))
      drate/dt = active * residual / (pxx * tau)
connections:
  K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $modes, power: 1, noise: $noise}}
  P: {from: network, to: network.predicted, rule: {kind: lfa, of: retina, modes: $modes, power: 0}}
