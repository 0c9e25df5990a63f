title: Delayed inhibition oscillates at the predicted period
description: >
  A unit inhibits itself after a delay. It starts to oscillate at the frequency omega with
  tan(omega delay) = -omega tau, once its gain passes sqrt(1 + (omega tau)^2). With
  tau = sqrt(27) delay / 2 pi, that is a period of three delays, from a gain of 2.

model:
  parameters: {delay: 10 ms, tau: sqrt(27) * $delay / (2 * pi)}
  layers:
    cell:
      shape: 1
      equations: |
        tau * dx/dt = -x - label(gain) * inhibition
        rate = tanh(x)
      initial: {x: 0.2}
  connections:
    loop: {from: cell, to: cell.inhibition, weights: one_to_one, delay: $delay}
method: rk4
dt: 0.25
data: {kind: trials, labels: {gain: {from: 1.5, to: 2.5, step: 0.05}}}
phases:
  free: {duration: 4 s, period: 0.5 ms, record: [cell.x]}
  start: {stimuli: {filter: {gain: [1.7, 2.3]}}, duration: 300 ms, period: 0.5 ms, record: [cell.x]}
readouts:
  rhythm: {kind: oscillation, of: free/cell.x, after: 3.5 s, summary: false}
  onset: {kind: crossing, of: rhythm.amplitudes, along: gain, level: 0.1}
  period: {kind: mean, of: rhythm.periods, where: {gain: 2.05}}
summary:
  onset: {of: onset, label: the gain from which it oscillates}
  period: {of: period, label: the period just above that (ms)}
expect:
  - {that: abs(onset - 2) < 0.05, says: It oscillates from the predicted gain.}
  - {that: abs(period / (3 * delay) - 1) < 0.005, says: Its period is three delays.}
figures:
  rhythm:
    caption: (a) Below a gain of 2 the swings die down, and above it they last. (b) Their final amplitude.
    panels:
      - {kind: curves, of: start/cell.x, each: gain, y_label: x}
      - {kind: curves, of: rhythm.amplitudes, along: gain}
