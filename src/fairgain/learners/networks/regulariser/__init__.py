"""The γ1/γ2 regulariser, whose per-example gradients need second derivatives.

`objective` states the penalty. U is the mean of u = 1 − Σ_k f_k², where f holds the predicted
probabilities; it stands in for the Hessian's trace.

The published form (Tran et al. 2021) adds the whole batch's penalty to every example's loss. For
two groups, its γ1 term equals the authors' γ1·|⟨g_a − g_b, ḡ − g⟩|. Its γ2 term is (γ2/4)·Σ_a (1 −
‖m_a‖²), where m_a is the group's mean of f; for two classes that equals their (γ2/2)·Σ_a m_a(1 −
m_a). More groups or classes are fairgain's generalisation.

The private form takes these constants from the `releases` alone:

    p_a                      the group's share of the rows
    d = g − ḡ                what clipping takes from the mean gradient
    t_a = sign⟨g_a − g, d⟩   whether clipping hurts the group more or less than everyone
    s_a = sign(U_a − U)      the same for noise
    v = Σ_a t_a·(g_a − g)    the direction in which the groups' gradients differ

Example i of group a, with gradient g_i, then gets the loss

    loss_i + γ1·[(t_a/p_a − Σt)·⟨g_i, d⟩ + ⟨v, g_i − clip(g_i)⟩] + γ2·(s_a/p_a − Σs)·u_i

With exact constants and before clipping, the mean of these gradients is the objective's gradient.
With γ1 = γ2 = 0 the method is DP-SGD.
"""
