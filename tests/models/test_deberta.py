from pathlib import Path

import pytest


def test_the_body_computes_what_the_library_does_near_and_far_and_with_padding(monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the extra `train`")
    transformers = pytest.importorskip("transformers", reason="needs the extra `train`")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "models" / "train")
    from deberta import Body

    torch.manual_seed(1)
    config = transformers.DebertaV2Config(
        vocab_size=50,
        hidden_size=128,
        num_attention_heads=2,
        num_hidden_layers=2,
        intermediate_size=64,
        initializer_range=0.2,
        relative_attention=True,
        position_buckets=256,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
    )
    library = transformers.DebertaV2Model(config).eval()
    weights = library.state_dict()
    ids, mask = torch.randint(1, 50, (2, 200)), torch.ones(2, 200, dtype=torch.long)
    mask[1, 170:] = 0
    body = Body(weights, layers=2, marks=1, most_tokens=256).eval()
    ours = body(weights["embeddings.word_embeddings.weight"][ids], torch.zeros_like(ids), mask == 0)
    assert torch.allclose(ours[:, :170], library(ids, mask)[0][:, :170], atol=1e-3)
