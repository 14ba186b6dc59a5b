"""Makes a stock detector's network give what a perfectly trained one would.

An untrained network finds nothing, and so leaves most of its post-processor untried. The maps here
are the targets that the detector's own loss draws from the labels.
"""

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmocr.structures import TextDetDataSample


def _logits(mask):
    return (torch.as_tensor(mask) > 0) * 16.0 - 8


def _db(targets):
    return _logits(targets[0]).sigmoid()


def _pse(targets):
    return _logits(targets[0])[None, :, ::4, ::4]


def _pan(targets):
    embeddings = torch.as_tensor(targets[0][:1]).expand(4, -1, -1) * 5
    return torch.cat([_logits(targets[0]), embeddings])[None, :, ::4, ::4]


def _textsnake(targets):
    text, _, centre, radius, sin, cos = map(torch.as_tensor, targets)
    return torch.stack([_logits(text), _logits(centre), sin, cos, radius])[None]


def _drrg(targets):
    text, centre, _, top, bottom, sin, cos, _ = map(torch.as_tensor, targets)
    return torch.stack([_logits(text), _logits(centre), sin, cos, top, bottom])[None]


def _fce(targets):
    levels = []
    for maps in targets:
        text, centre = _logits(maps[:, :1]), _logits(maps[:, 1:2])
        classes = torch.cat([-text, text, -centre, centre], 1)
        levels.append({"cls_res": classes, "reg_res": maps[:, 3:]})
    return levels


_MAPS_OF = {
    "DBHead": _db,
    "PSEHead": _pse,
    "PANHead": _pan,
    "TextSnakeHead": _textsnake,
    "DRRGHead": _drrg,
    "FCEHead": _fce,
}


def idealise(detector):
    """Hook ``detector`` for good. It must then be given one labelled frame at a time."""
    truth = TextDetDataSample()

    def note_truth(module, arguments, batch):
        (sample,) = batch["data_samples"]
        lines = [line.reshape(-1, 2) * sample.scale_factor for line in sample.gt_instances.polygons]
        truth.set_metainfo({"img_shape": tuple(batch["inputs"].shape[2:])})
        truth.gt_instances = InstanceData(
            polygons=[line.ravel().astype(np.float32) for line in lines],
            ignored=torch.zeros(len(lines), dtype=torch.bool),
        )

    detector.data_preprocessor.register_forward_hook(note_truth)
    if hasattr(detector, "wrapped_model"):
        _idealise_mask_rcnn(detector.wrapped_model, truth)
        return
    head = detector.det_head
    to_maps = _MAPS_OF[type(head).__name__]
    is_drrg = to_maps is _drrg
    (head.out_conv if is_drrg else head).register_forward_hook(
        lambda *_: to_maps(head.module_loss._get_target_single(truth))
    )
    if is_drrg:  # it links every pair, and the post-processor cuts the links that are too long
        head.gcn.register_forward_hook(lambda _, __, links: links * 0 + torch.tensor([-8, 8]))


def _idealise_mask_rcnn(model, truth):
    """Each line is proposed twice, which leaves NMS some work. Its mask is its whole box."""
    propose = model.rpn_head.predict

    def propose_truth(*arguments, **settings):
        propose(*arguments, **settings)
        corners = np.array(truth.gt_instances.polygons).reshape(-1, 4, 2)
        boxes = torch.tensor(np.hstack([corners.min(1), corners.max(1)]))
        return [InstanceData(bboxes=torch.cat([boxes, boxes + 1]))]

    model.rpn_head.predict = propose_truth
    model.roi_head.bbox_head.register_forward_hook(
        lambda _, __, output: (output[0] * 0 + torch.tensor([8, -8]), output[1] * 0)
    )
    model.roi_head.mask_head.register_forward_hook(lambda _, __, masks: masks * 0 + 8)
