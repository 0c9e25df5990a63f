description: >
  Our variant of the LFA network, not the paper's. P is scaled to a unit diagonal, so that all
  places compete on equal terms. No unit inhibits itself, and the threshold is hard. It starts
  high and falls, so that the strongest features come first.
parameters:
  modes: 220
  noise: 0.25       # n of the noise filter, in grey levels
  alpha: 1          # with no self-inhibition, it diverges if this is much larger
  theta: 0.7        # threshold, in standard deviations of the scaled output
  start: 3          # the threshold starts this many times higher; 1 keeps it fixed
  fall: 5           # and falls to theta with this time constant, in tau
  tau: 10 ms
  step: 0.08 * $tau  # a stable dt, for experiments to use
require: [alpha >= 0, theta >= 0, start >= 1, fall >= 1, tau > 0]
layers:
  retina: {kind: input}
  output: {shape: retina, equations: rate = drive}
  network:
    from: output
    rule: {kind: lfa_diagonal, of: retina, modes: $modes}     # gives pxx
    equations: |
      scale = 1 / sqrt(pxx)
      sd = sqrt(mean((scale * input)^2))
      drive = where(sd > 0, scale * input / sd, 0)
      others = scale * inhibition - rate
      # Many active units that say the same make the network stiff, as on a plain background.
      # It slows down while that lasts, which changes neither its path nor where it ends.
      slowing = max(1, alpha * sum(rate * others) / max(sum(rate^2), 1e-30))
      du/dt = (-u + drive - alpha * others) / (tau * slowing)
      dbar/dt = (theta - bar) / (fall * tau)
      active = abs(u) > bar
      rate = active * u
      scaled = scale * rate
    initial: {bar: start * theta}
connections:
  K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $modes, power: 1, noise: $noise}}
  P:
    from: network.scaled
    to: network.inhibition
    rule: {kind: lfa, of: retina, modes: $modes, power: 0}
