import numpy as np
import pytest
import torch

from fairgain.learners.networks.fleet import products
from fairgain.learners.networks.fleet.products import add_product, product, squares
from fairgain.learners.networks.process import exact_arithmetic


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_products_equal_torchs_for_any_shape_layout_and_density(dtype):
    rng = np.random.default_rng(0)

    def matrices(rows, columns, density=1.0):
        values = rng.normal(size=(2, rows, columns)) * (rng.random((2, rows, columns)) < density)
        tensor = torch.tensor(values, dtype=dtype)
        return tensor.mT.contiguous().mT if rng.random() < 0.5 else tensor

    for _ in range(300):
        rows, inner, columns = rng.choice([1, 2, 17, 63, 64, 65, 128, 150], 3)
        left, right = matrices(rows, inner, rng.choice([0, 0.1, 0.5, 1])), matrices(inner, columns)
        torch.testing.assert_close(product(left, right), left @ right, rtol=0, atol=1e-4)
        bias = matrices(1, columns).contiguous()
        with_bias = product(left, right, bias=bias[:, 0])
        torch.testing.assert_close(with_bias, left @ right + bias, rtol=0, atol=1e-4)
        # The result sits inside a frame, which a write past its edge would change.
        framed, factors = matrices(rows + 2, columns + 2), matrices(1, inner)[:, 0]
        expected = framed.clone()
        expected[:, 1:-1, 1:-1] += (left * factors[:, None]) @ right
        add_product(left.mT, right, factors, framed[:, 1:-1, 1:-1])
        torch.testing.assert_close(framed, expected, rtol=0, atol=1e-4)
        torch.testing.assert_close(squares(left), left.square().sum(dim=2))


@pytest.mark.parametrize("stack", [1, 2])
@pytest.mark.parametrize("transposed", [False, True])
def test_large_products_keep_float32_unless_bfloat16_is_asked_for(monkeypatch, stack, transposed):
    monkeypatch.setattr(products, "_ONEDNN_IS_FASTER", True)
    monkeypatch.setattr(products, "_HAS_BFLOAT16", True)
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.randn(stack, side, 260, generator=generator) for side in (250, 130))
    right, factors = right.mT, torch.rand(stack, 260, generator=generator)
    if transposed:
        left, right = left.mT.contiguous().mT, right.contiguous()
    expected = (left.double() + left * factors[:, None]) @ right.double()

    def error(precision):
        with exact_arithmetic(precision):
            found = product(left, right)
            add_product(left.mT, right, factors, found)
        return (found - expected).norm() / expected.norm()

    assert error("float32") < 1e-6
    assert 1e-4 < error("bfloat16") < 1e-2


def test_the_norm_of_a_million_values_keeps_its_precision():
    rows = torch.rand(1, 1, 2**20, generator=torch.Generator().manual_seed(0))
    assert squares(rows).item() == pytest.approx(rows.double().square().sum().item(), rel=1e-6)
