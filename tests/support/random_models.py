"""Real architectures with random weights, built offline. They prove wiring, not answers."""

import json

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

_QWEN_TOKENS = ["endoftext", "im_start", "im_end", "vision_start", "vision_end"]
_QWEN_TOKENS = [f"<|{name}|>" for name in (*_QWEN_TOKENS, "image_pad", "video_pad")]
_QWEN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{% if part.type == 'video' %}<|vision_start|><|video_pad|><|vision_end|>"
    "{% elif part.type == 'image' %}<|image_pad|>"
    "{% else %}{{ part.text }}{% endif %}{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
_TINY = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def _byte_tokenizer(specials, end=None):
    alphabet = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *specials]
    tokenizer = Tokenizer(models.BPE({piece: n for n, piece in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(specials)
    if end:
        marks = [(end, tokenizer.token_to_id(end))]
        tokenizer.post_processor = processors.TemplateProcessing(f"$A {end}", special_tokens=marks)
    return t.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token=specials[0], eos_token=end or specials[2]
    )


def encoder(folder, family="siglip", seed=0, full_size=False):
    torch.manual_seed(seed)
    tokenizer = _byte_tokenizer(["<pad>", "<end>", "<unk>"], end="<end>")
    shape = {} if full_size else _TINY
    side = 224 if full_size else 32
    text = {
        **shape,
        "vocab_size": 300,
        "pad_token_id": 256,
        "bos_token_id": 256,
        "eos_token_id": 257,
    }
    vision = {**shape, "patch_size": 16} | ({} if family == "siglip2" else {"image_size": side})
    config = t.AutoConfig.for_model(family, text_config=text, vision_config=vision)
    processor = {
        "siglip": lambda: t.SiglipImageProcessor(size={"height": side, "width": side}),
        "siglip2": t.Siglip2ImageProcessor,
        "clip": lambda: t.CLIPImageProcessor(size={"shortest_edge": side}, crop_size=side),
    }[family]()
    for part in (t.AutoModel.from_config(config), tokenizer, processor):
        part.save_pretrained(folder)
    return folder


def qwen(folder, full_size=False):
    """With `full_size`, the shape of Qwen2.5-VL-7B, made on the GPU."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer(_QWEN_TOKENS)
    ids = _token_ids(tokenizer)
    text = {**_TINY, "vocab_size": len(tokenizer), "num_key_value_heads": 1}
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    vision["fullatt_block_indexes"], sections = [1], [2, 3, 3]
    if full_size:
        text = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 28}
        text |= {"num_attention_heads": 28, "num_key_value_heads": 4, "vocab_size": 152064}
        vision = {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420, "num_heads": 16}
        sections = [16, 24, 24]
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": sections}
    text |= {"bos_token_id": ids["<|endoftext|>"], "eos_token_id": ids["<|im_end|>"]}
    config = t.Qwen2_5_VLConfig(
        text_config=text,
        vision_config={**vision, "out_hidden_size": text["hidden_size"], "tokens_per_second": 2},
        image_token_id=ids["<|image_pad|>"],
        video_token_id=ids["<|video_pad|>"],
        vision_start_token_id=ids["<|vision_start|>"],
        vision_end_token_id=ids["<|vision_end|>"],
    )
    with torch.device("cuda" if full_size else "cpu"):
        dtype = torch.bfloat16 if full_size else torch.float32
        t.AutoModelForImageTextToText.from_config(config, dtype=dtype).save_pretrained(folder)
    t.Qwen2_5_VLProcessor(
        t.Qwen2VLImageProcessor(),
        tokenizer,
        t.Qwen2VLVideoProcessor(),
        chat_template=_QWEN_TEMPLATE,
    ).save_pretrained(folder)
    assert json.loads((folder / "config.json").read_bytes())["model_type"] == "qwen2_5_vl"
    return folder


def _token_ids(tokenizer):
    return dict(zip(_QWEN_TOKENS, tokenizer.convert_tokens_to_ids(_QWEN_TOKENS), strict=True))


def qwen3(folder):
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer(_QWEN_TOKENS)
    ids = _token_ids(tokenizer)
    text = {**_TINY, "vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 16}
    text["rope_parameters"] = {
        "rope_type": "default",
        "rope_theta": 1e6,
        "mrope_section": [4, 2, 2],
    }
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    config = t.Qwen3VLConfig(
        text_config={**text, "eos_token_id": ids["<|im_end|>"]},
        vision_config={**vision, "out_hidden_size": 32, "deepstack_visual_indexes": [0]},
        image_token_id=ids["<|image_pad|>"],
        video_token_id=ids["<|video_pad|>"],
        vision_start_token_id=ids["<|vision_start|>"],
        vision_end_token_id=ids["<|vision_end|>"],
    )
    t.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    t.Qwen3VLProcessor(
        t.Qwen2VLImageProcessor(patch_size=16),
        tokenizer,
        t.Qwen3VLVideoProcessor(),
        chat_template=_QWEN_TEMPLATE,
    ).save_pretrained(folder)
    return folder


def llava(folder, chat_template=_QWEN_TEMPLATE):
    """A family that keyclips has no code for. Its context holds 400 tokens, and a frame takes 4."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer(_QWEN_TOKENS)
    config = t.LlavaConfig(
        vision_config=t.CLIPVisionConfig(**_TINY, image_size=32, patch_size=16),
        text_config=t.LlamaConfig(**_TINY, vocab_size=len(tokenizer), max_position_embeddings=400),
        image_token_index=_token_ids(tokenizer)["<|image_pad|>"],
    )
    t.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    t.LlavaProcessor(
        t.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        tokenizer,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        image_token="<|image_pad|>",
        chat_template=chat_template,
    ).save_pretrained(folder)
    return folder
