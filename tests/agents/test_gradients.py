"""The learners write their gradients out. Autograd, on the textbook's losses, must agree."""

import pytest
import torch
from torch.distributions import Categorical, Normal, TanhTransform, TransformedDistribution
from torch.nn.functional import smooth_l1_loss

import nc_agents
from nc_agents.rl.net import Adam, Net


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def by_autograd(net, loss):
    """The gradient of `loss(net)` with respect to the flat weights."""
    twin = net.copy()
    twin.__setstate__({"flat": twin.flat.requires_grad_()})
    return torch.autograd.grad(loss(twin), twin.flat)[0]


def used(optimiser):
    """The gradient of an optimiser's first step."""
    return optimiser.mean / 0.1


def roughened(name, env, **settings):
    agent = nc_agents.make(name, env, hidden=(8, 8), **settings)
    for net in agent.nets.values():
        net.flat += 0.1 * randn(len(net.flat))
    return agent, randn(7, *agent.features.shape), randn(8, *agent.features.shape)[1:]


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(("shape", "copies"), [((3,), None), ((3,), 2), ((2, 14, 17), None)])
def test_backward_and_adam_are_torchs(shape, copies, smooth):
    net = Net(shape, (5, 4), 2, torch.Generator().manual_seed(0), "cpu", smooth, copies=copies)
    x, ours = randn(6, *shape), Adam(net)
    weights = net.flat.clone().requires_grad_()
    theirs = torch.optim.Adam([weights], lr=0.01)
    for _ in range(10):
        weights.grad = by_autograd(net, lambda net: (net(x) - 1).square().sum() / 6)
        theirs.step()
        tape = net.forward(x)
        ours.descend(tape, 2 * (tape[-1] - 1), 0.01)
    torch.testing.assert_close(net.flat, weights.detach(), atol=1e-4, rtol=0)


def test_sacs_actor():
    agent, x, after = roughened("sac", "MIMO", smoothness=0.3)
    noise = randn(7, 2)
    agent._noise = lambda *shape: noise.clone()

    def loss(net):
        mean, log_std = net(x).chunk(2, dim=1)
        action = (mean + log_std.exp() * noise).tanh()
        log = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform()).log_prob(action)
        q = agent.critic(torch.cat([x, action], dim=1)).mean()
        return 0.2 * log.sum(1).mean() - q + 0.3 * (net(after)[:, :2] - mean).abs().sum(1).mean()

    expected = by_autograd(agent.actor.net, loss)
    agent._improve(x, after, 0.2, 0.0)
    torch.testing.assert_close(used(agent.actor.optimiser), expected, atol=1e-3, rtol=1e-3)


def test_td3s_actor_and_critics():
    agent, x, after = roughened("td3", "MIMO", smoothness=0, smoothing=0, delay=1)
    action, reward, discount = randn(7, 2), 2 * randn(7), torch.full((7,), 0.9)
    onward = agent.target(torch.cat([after, agent.slow_actor(after).tanh()], 1)).amin(0)
    target = reward[:, None] + 0.9 * onward
    critic = by_autograd(
        agent.critic,
        lambda net: sum(smooth_l1_loss(q, target) for q in net(torch.cat([x, action], 1))),
    )
    actor = by_autograd(
        agent.actor.net,
        lambda net: (
            1e-3 * net(x).square().sum(1).mean()
            - agent.critic(torch.cat([x, net(x).tanh()], 1)).mean()
        ),
    )
    agent._update((x, action, reward, discount, after), 0.0)
    torch.testing.assert_close(used(agent.critic_optimiser), critic)
    torch.testing.assert_close(used(agent.actor.optimiser), actor)


def test_dqns_double_branching_target():
    agent, x, after = roughened("dqn", "MIMO", levels=3)
    agent.target.flat *= -1
    action, reward = (randn(7, 2) > 0).long(), 2 * randn(7)

    def q(net, x, chosen):
        advantage = net(x)[:, 1:].reshape(7, 2, 3)
        centred = advantage - advantage.mean(2, keepdim=True)
        return net(x)[:, 0] + centred.gather(2, chosen[..., None]).sum((1, 2))

    target = reward + 0.9 * q(agent.target, after, agent.q(after)[:, 1:].reshape(7, 2, 3).argmax(2))
    expected = by_autograd(agent.q, lambda net: smooth_l1_loss(q(net, x, action), target))
    agent._update((x, action, reward, torch.full((7,), 0.9), after), 0.0)
    torch.testing.assert_close(used(agent.optimiser), expected)


@pytest.mark.parametrize("env", ["Pendulum-v1", "CartPole-v1"])
def test_a_policys_score(env):
    policy, outputs = nc_agents.make("ppo", env).policy, (0.5 * randn(7, 2)).requires_grad_()
    chosen = policy.draw(outputs.detach(), outputs, torch.Generator().manual_seed(0))
    gaussian = Normal(outputs[:, 0], (outputs[:, 1] - 1).exp())
    log = (gaussian if "Pendulum" in env else Categorical(logits=outputs)).log_prob(chosen[:, 0])
    ours, slope = policy.score(outputs.detach(), outputs, chosen)
    torch.testing.assert_close(ours.diff(), log.detach().diff())
    torch.testing.assert_close(slope, torch.autograd.grad(log.sum(), outputs)[0])
