title: A random network turns chaotic at gain 1
description: >
  Units with random weights of variance 1 / inputs (Sompolinsky, Crisanti & Sommers 1988). Below a
  gain of 1 activity dies, and a nudge shrinks at (gain - 1) / tau. Above it, in a large network,
  activity lasts and a nudge grows. The nudge v follows the linearised equations, at a fixed length.

model:
  parameters: {tau: 10 ms, units: 2000, inputs: 50}
  layers:
    net:
      shape: $units
      equations: |
        tau * dx/dt = -x + label(gain) * field
        rate = tanh(x)
        spread = sqrt(mean(x^2))
        nudge = (1 - rate^2) * v
        pushed = v + dt * (-v + label(gain) * echo) / tau
        v <- pushed / sqrt(sum(pushed^2))
        exponent = log(sum(pushed^2)) / (2 * dt) * tau
      initial: {x: "normal(0, 1)", v: "normal(0, 1) / sqrt(units)"}
  connections:
    recurrent:
      from: net
      to: net.field
      weights: {kind: random, inputs: $inputs, diagonal: false, value: "normal(0, 1 / sqrt(inputs))"}
    tangent: {from: net.nudge, to: net.echo, weights: {kind: same, of: recurrent}}
data: {kind: trials, labels: {gain: [0.4, 0.6, 0.8, 0.9, 1, 1.1, 1.2, 1.4, 1.6, 1.8, 2]}}
phases:
  free:
    duration: 2.5 s
    period: 2 ms
    record:
      - {of: net.x, units: {spread: 4}}
      - {of: net.spread, units: 0}
      - {of: net.exponent, units: 0}
readouts:
  spread: {kind: mean, of: free/net.spread, after: 2 s, over: [time, unit], summary: false}
  lyapunov: {kind: mean, of: free/net.exponent, after: 0.5 s, over: [time, unit], summary: false}
  onset: {kind: crossing, of: spread.pattern, along: gain, level: 0.1}
  weak: {kind: mean, of: lyapunov.pattern, where: {gain: 0.6}}
  strong: {kind: mean, of: lyapunov.pattern, where: {gain: [1.4, 1.6, 1.8, 2]}}
  critical: {kind: mean, of: lyapunov.pattern, where: {gain: 1}}
summary:
  onset: {of: onset, label: the gain from which activity lasts}
  weak: {of: weak, label: Lyapunov exponent times tau at gain 0.6}
  critical: {of: critical, label: the same at gain 1}
  strong: {of: strong, label: the same at gains 1.4 to 2}
expect:
  - {that: abs(onset - 1) < 0.1, says: Activity outlasts its start from a gain of 1.}
  - {that: abs(weak - (0.6 - 1)) < 0.03, says: Below that a nudge shrinks at the predicted rate.}
  - that: abs(critical) < 0.03 and strong > 0.03
    says: At gain 1 it neither shrinks nor grows, and above that the network is chaotic.
figures:
  transition:
    caption: >-
      (a) The activity that is left after 2 s, and (b) the largest Lyapunov exponent. (c) Four units
      at gain 0.9, and (d) at gain 2.
    panels:
      - {kind: curves, of: spread.pattern, along: gain, y_label: r.m.s. of x}
      - kind: curves
        of: {simulated: lyapunov.pattern}
        along: gain
        y_label: Lyapunov exponent × τ
        levels: {neutral: 0}
      - {kind: courses, of: free/net.x, stimulus: 3}
      - {kind: courses, of: free/net.x, stimulus: 10}
