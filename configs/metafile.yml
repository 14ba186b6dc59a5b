# Every full-size model. Only PP-OCR's come with weights, which are their makers'.
Collections:
  - Name: Text detectors
    Metadata:
      Training Data: MMVText
  - Name: Text recognisers
    Metadata:
      Training Data: MMVText
  - Name: Video text spotters
    Metadata:
      Training Data: MMVText

Models:
  - Name: ppocr_det_mmvtext
    In Collection: Text detectors
    Config: configs/ppocr_det_mmvtext.py
  - Name: ppocr_rec_mmvtext
    In Collection: Text recognisers
    Config: configs/ppocr_rec_mmvtext.py
  - Name: ppocr_mmvtext
    In Collection: Video text spotters
    Config: configs/ppocr_mmvtext.py
  - Name: ppocr_embed_mmvtext
    In Collection: Video text spotters
    Config: configs/ppocr_embed_mmvtext.py
  - Name: dbnet_mmvtext
    In Collection: Text detectors
    Config: configs/dbnet_mmvtext.py
  - Name: psenet_mmvtext
    In Collection: Text detectors
    Config: configs/psenet_mmvtext.py
  - Name: east_mmvtext
    In Collection: Text detectors
    Config: configs/east_mmvtext.py
  - Name: captiondb_mmvtext
    In Collection: Text detectors
    Config: configs/captiondb_mmvtext.py
  - Name: crnn_mmvtext
    In Collection: Text recognisers
    Config: configs/crnn_mmvtext.py
  - Name: rare_mmvtext
    In Collection: Text recognisers
    Config: configs/rare_mmvtext.py
  - Name: grcnn_mmvtext
    In Collection: Text recognisers
    Config: configs/grcnn_mmvtext.py
  - Name: widecrnn_mmvtext
    In Collection: Text recognisers
    Config: configs/widecrnn_mmvtext.py
  - Name: dbnet_crnn_mmvtext
    In Collection: Video text spotters
    Config: configs/dbnet_crnn_mmvtext.py
  - Name: dbnet_rare_mmvtext
    In Collection: Video text spotters
    Config: configs/dbnet_rare_mmvtext.py
  - Name: psenet_crnn_mmvtext
    In Collection: Video text spotters
    Config: configs/psenet_crnn_mmvtext.py
  - Name: psenet_rare_mmvtext
    In Collection: Video text spotters
    Config: configs/psenet_rare_mmvtext.py
  - Name: east_crnn_mmvtext
    In Collection: Video text spotters
    Config: configs/east_crnn_mmvtext.py
  - Name: east_rare_mmvtext
    In Collection: Video text spotters
    Config: configs/east_rare_mmvtext.py
  - Name: captiondb_widecrnn_mmvtext
    In Collection: Video text spotters
    Config: configs/captiondb_widecrnn_mmvtext.py
