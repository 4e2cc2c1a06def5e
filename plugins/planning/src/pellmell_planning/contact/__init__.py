"""The model `contact`: how things move around a robot, and what touching them does.

`model` is the component. It keeps steps in `memory`, fits a `Physics` to them in the stages of
`fitting`, and runs that forward in `rollout`. Arrays of many states or plans have those on their
last axis, so that compiled loops over them vectorise.
"""
