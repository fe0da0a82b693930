"""A python-control system with two inputs and two outputs. It needs the `control` extra."""

import control

import nc_envs

column = control.tf(
    [[[12.8], [-18.9]], [[6.6], [-19.4]]], [[[16.7, 1], [21.0, 1]], [[10.9, 1], [14.4, 1]]]
)
plant = nc_envs.from_control(
    column,
    dt=2.0,
    delay=3.0,
    inputs={"reflux": (-0.5, 0.5), "steam": (-0.5, 0.5)},
    outputs={"top": (-1, 1), "bottom": (-1, 1)},
)
print("A reflux step of 0.1 ends at", plant.simulate([[0.1, 0.0]] * 100)[-1].round(3))
