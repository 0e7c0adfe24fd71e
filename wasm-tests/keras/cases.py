"""Small models that between them have every layer and option that defun reads.

A case is a function of the Keras module, `keras` or `tf_keras`. Most apply many layers side by
side, since a model costs more to save than a layer does. An output is named for its layer.
"""

import numpy as np
import tensorflow as tf

CASES = {}


def case(training=False, formats=("keras", "h5", "json")):
    """With `training`, the model is called as in a step of training."""

    def register(make):
        CASES[make.__name__] = make, training, formats
        return make

    return register


def is_3(keras):
    return keras.__name__ == "keras"


def side_by_side(keras, shape, layers):
    x = keras.Input(shape)
    return keras.Model(x, [layer(x) for layer in layers])


def ids(keras, length=6, name="ids"):
    """An input whose name starts so is fed integers below 9, with zeros at both ends and between."""
    return keras.Input((length,), dtype="int32", name=name)


@case()
def classifier(keras):
    L, R = keras.layers, keras.regularizers
    return keras.Sequential(
        [
            keras.Input((6, 6, 2)),
            L.Rescaling(0.5, offset=-1),
            L.Conv2D(3, 3, padding="same", kernel_regularizer=R.L2(0.1)),
            L.BatchNormalization(gamma_regularizer=R.L1(0.2)),
            L.Activation("hard_sigmoid"),
            L.MaxPooling2D(),
            L.Flatten(name="features"),
            L.Dropout(0.5),
            L.Dense(2, activation="softmax", bias_regularizer=R.L1L2(0.3, 0.4), name="top"),
        ]
    )


@case()
def activations(keras):
    L = keras.layers
    names = "elu exponential gelu hard_sigmoid linear mish relu selu sigmoid softmax softplus"
    names += " softsign swish tanh"
    if is_3(keras):
        names += " hard_silu hard_tanh leaky_relu log_sigmoid log_softmax relu6"
    layers = [L.Activation(name, name=f"by_{name}") for name in names.split()]
    layers += [L.ReLU(), L.ReLU(6.0), L.ReLU(1.0, 0.1, 0.5), L.ReLU(threshold=0.3), L.ELU(0.7)]
    layers += [L.LeakyReLU(), L.LeakyReLU(0.1), L.PReLU(), L.PReLU(shared_axes=[1])]
    layers += [L.Softmax(), L.Softmax(axis=1), L.Softmax(axis=[1, 2]), L.Identity()]
    layers += [L.Dense(2, activation=L.LeakyReLU(0.05)), L.Dense(2, use_bias=False)]
    if not is_3(keras):
        layers += [L.ThresholdedReLU(0.4), L.Dense(2, activation=tf.nn.relu6)]
    layers += [L.Dense(2, activation=tf.nn.softmax), L.Dense(2, name="couche_é_层" if is_3(keras) else None)]
    return side_by_side(keras, (3, 4), layers)


@case()
def sequences(keras):
    L = keras.layers
    return side_by_side(
        keras,
        (9, 4),
        [
            L.Conv1D(3, 3, activation="relu"),
            L.Conv1D(3, 4, strides=2, padding="same"),
            L.Conv1D(3, 3, dilation_rate=2, padding="causal"),
            L.Conv1D(3, 3, strides=2, padding="causal"),
            L.SeparableConv1D(3, 3, depth_multiplier=2, strides=2, padding="same"),
            L.DepthwiseConv1D(3, depth_multiplier=2, dilation_rate=2),
            L.Conv1DTranspose(3, 3, strides=2),
            L.Conv1DTranspose(3, 4, strides=3, padding="same"),
            L.MaxPooling1D(),
            L.AveragePooling1D(3, 2, "same"),
            L.GlobalMaxPooling1D(),
            L.GlobalAveragePooling1D(keepdims=True),
            L.UpSampling1D(3),
            L.ZeroPadding1D((1, 2)),
            L.Cropping1D((2, 0)),
            L.Reshape((-1, 2, 3)),
            L.Permute((2, 1)),
            L.SpatialDropout1D(0.5),
        ],
    )


@case()
def images(keras):
    L = keras.layers
    return side_by_side(
        keras,
        (7, 6, 4),
        [
            L.Conv2D(3, (3, 2), strides=(2, 1), padding="same"),
            L.Conv2D(3, 2, dilation_rate=2, use_bias=False),
            L.Conv2D(6, 3, groups=2),
            L.DepthwiseConv2D(3, strides=2, padding="same", depth_multiplier=2, activation="tanh"),
            L.SeparableConv2D(3, 3, dilation_rate=2, padding="same", depth_multiplier=2),
            L.Conv2DTranspose(3, 3, strides=2, padding="same"),
            L.Conv2DTranspose(3, (2, 4), strides=3),
            L.Conv2DTranspose(3, 3, strides=2, output_padding=1),
            L.Conv2DTranspose(3, 3, strides=2, padding="same", output_padding=0),
            L.MaxPooling2D(3, 2, "same"),
            L.AveragePooling2D((2, 3), padding="same"),
            L.GlobalMaxPooling2D(keepdims=True),
            L.GlobalAveragePooling2D(),
            L.UpSampling2D((2, 3)),
            L.UpSampling2D(2, interpolation="bilinear"),
            L.ZeroPadding2D(((0, 1), (2, 3))),
            L.Cropping2D(((1, 0), (2, 1))),
            L.Resizing(5, 9),
            L.Resizing(4, 4, interpolation="nearest"),
            L.Resizing(3, 5, crop_to_aspect_ratio=True),
            L.CenterCrop(4, 3),
            L.CenterCrop(5, 8),
            L.Rescaling([1.0, 2.0, 3.0, 4.0], 0.5),
            L.SpatialDropout2D(0.5),
            L.GaussianNoise(0.5),
            L.GaussianDropout(0.5),
            L.AlphaDropout(0.5),
        ],
    )


@case(formats=("keras",))
def augmentation(keras):
    L = keras.layers
    layers = [L.RandomFlip(), L.RandomRotation(0.1), L.RandomZoom(0.1), L.RandomTranslation(0.1, 0.1)]
    if not is_3(keras):
        layers += [L.RandomCrop(4, 2)]
    return side_by_side(keras, (5, 6, 3), [*layers, L.RandomContrast(0.1), L.RandomBrightness(0.1)])


@case(training=True, formats=("keras",))
def fixed_augmentation(keras):
    """A range of one value leaves nothing to chance."""
    L = keras.layers
    layers = [
        L.RandomRotation((0.1, 0.1)),
        L.RandomZoom((0.2, 0.2), (-0.3, -0.3), fill_mode="constant", fill_value=2.0),
        L.RandomTranslation((0.1, 0.1), (-0.3, -0.3), fill_mode="nearest"),
        L.RandomBrightness((0.1, 0.1), value_range=(1, 7)),
    ]
    if not is_3(keras):
        layers += [L.RandomCrop(5, 6), L.RandomCrop(6, 4)]
    # Not floats, since TensorFlow's gradient of a warp is only an estimate.
    pixels = keras.Input((5, 6, 3), dtype="uint8")
    x = L.Rescaling(1)(pixels)
    return keras.Model(pixels, [layer(x) for layer in layers])


@case()
def volumes(keras):
    L = keras.layers
    layers = [L.Conv3D(2, 2, padding="same"), L.Conv3DTranspose(2, 2, strides=2)]
    layers += [L.MaxPooling3D(), L.AveragePooling3D(2), L.UpSampling3D((1, 2, 2))]
    layers += [L.GlobalMaxPooling3D(), L.GlobalAveragePooling3D(), L.SpatialDropout3D(0.5)]
    return side_by_side(keras, (4, 3, 4, 2), [*layers, L.ZeroPadding3D(1), L.Cropping3D(1)])


@case()
def channels_first(keras):
    """On a CPU these convolutions need XLA."""
    L, first = keras.layers, {"data_format": "channels_first"}
    return side_by_side(
        keras,
        (3, 6, 5),
        [
            L.Conv2D(4, 3, activation="relu", **first),
            L.Conv2D(4, 3, activation="softmax", **first),
            L.MaxPooling2D(**first),
            L.GlobalAveragePooling2D(**first),
            L.GlobalMaxPooling2D(keepdims=True, **first),
            L.UpSampling2D(**first, interpolation="bilinear"),
            L.ZeroPadding2D((1, 2), **first),
            L.Cropping2D((1, 2), **first),
            L.Flatten(**first),
            L.BatchNormalization(axis=1),
        ],
    )


@case(training=True, formats=("keras", "h5"))
def norms(keras):
    L = keras.layers
    fitted = [L.Normalization(), L.Normalization(axis=None), L.Normalization(axis=(1, 2), invert=True)]
    for layer in fitted:
        layer.adapt(np.random.default_rng(0).normal(2, 3, (20, 3, 4)).astype("float32"))
    layers = [
        L.BatchNormalization(momentum=0.7),
        L.BatchNormalization(axis=1, scale=False, epsilon=0.1),
        L.BatchNormalization(center=False, trainable=False),
        L.LayerNormalization(),
        L.LayerNormalization(axis=1, center=False),
        L.LayerNormalization(axis=[1, 2]),
        L.GroupNormalization(2),
        L.GroupNormalization(-1, scale=False),
        L.UnitNormalization(),
        L.Normalization(mean=[1.0, 2.0, 3.0, 4.0], variance=[4.0, 3.0, 2.0, 1.0]),
        L.Normalization(mean=1.0, variance=2.0),
    ]
    if is_3(keras):
        layers += [L.RMSNormalization(), L.GroupNormalization(3, axis=1)]
    else:
        layers += [L.LayerNormalization(axis=[2, 1]), L.BatchNormalization(axis=[1, 2])]
    return side_by_side(keras, (3, 4), layers + fitted)


@case(training=True, formats=("keras",))
def batch_moments(keras):
    """Keras 2 keeps the unbiased variance of images, and Keras 3 normalizes each step by itself."""
    L = keras.layers
    layers = [L.BatchNormalization(momentum=0.5, axis=axis) for axis in (-1, 2)]
    layers += [L.TimeDistributed(L.BatchNormalization(momentum=0.5))]
    return side_by_side(keras, (2, 3, 2), layers)


@case()
def merges(keras):
    L = keras.layers
    a, b, c = keras.Input((3, 4), name="a"), keras.Input((3, 4), name="b"), keras.Input((4,), name="c")
    kinds = L.Add, L.Multiply, L.Average, L.Maximum, L.Minimum, L.Concatenate
    outputs = [kind()([a, b, a * 0.5]) for kind in kinds]
    outputs += [L.Subtract()([a, b]), L.Concatenate(axis=1)([a, b]), L.Multiply()([a, c])]
    outputs += [L.Dot(1)([a, b]), L.Dot(-1, normalize=True)([a, b]), L.Dot((2, 1))([a, c])]
    outputs += [L.Dot(1)([c, c]), L.RepeatVector(2)(c)]
    return keras.Model([a, b, c], outputs)


@case()
def recurrent(keras):
    L = keras.layers
    x = keras.Input((4, 3))
    _, h, c = L.LSTM(2, return_state=True)(x)
    both = L.Bidirectional(L.GRU(2, return_sequences=True, return_state=True), merge_mode=None)(x)
    layers = [
        L.SimpleRNN(2, activation="relu", return_sequences=True, go_backwards=True),
        L.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid"),
        L.GRU(2, use_bias=False, dropout=0.2, recurrent_dropout=0.2, unroll=True),
        L.LSTM(2, activation="softsign", recurrent_activation="hard_sigmoid"),
        L.Bidirectional(L.LSTM(2)),
        L.Bidirectional(L.SimpleRNN(2, return_sequences=True), merge_mode="ave"),
        L.Bidirectional(L.GRU(2), backward_layer=L.SimpleRNN(2, go_backwards=True), merge_mode="mul"),
        L.RNN(L.LSTMCell(2), return_sequences=True),
        L.RNN([L.SimpleRNNCell(3), L.GRUCell(2), L.SimpleRNNCell(2)]),
        L.TimeDistributed(L.Dense(2)),
    ]
    decoded = L.LSTM(2, return_sequences=True)(x, initial_state=[h, c])
    resumed = L.Bidirectional(L.GRU(2), merge_mode="sum")(x, initial_state=list(both[2:]))
    return keras.Model(x, [decoded, resumed, *both, *(layer(x) for layer in layers)])


@case()
def text(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((6,), name="ids"),
            L.Embedding(9, 3, mask_zero=True),
            L.Bidirectional(L.LSTM(2, return_sequences=True)),
            L.TimeDistributed(L.Dense(3)),
            L.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid"),
            L.Dense(1),
        ]
    )


@case(training=True)
def masks(keras):
    L = keras.layers
    a, b, steps = ids(keras), ids(keras, name="ids_2"), keras.Input((6, 3), name="padded")
    embedding = L.Embedding(9, 3, mask_zero=True)
    x, y, masked = embedding(a), embedding(b), L.Masking()(steps)
    plain = L.Embedding(9, 3)(b)
    pool = L.GlobalAveragePooling1D
    kept = L.Dense(3), L.LayerNormalization(), L.BatchNormalization(), L.ReLU(), L.PReLU()
    outputs = [pool()(layer(x)) for layer in (*kept, L.Conv1D(3, 1), L.Reshape((6, 3)))]
    for kind in L.Add, L.Multiply, L.Maximum, L.Concatenate:
        outputs += [pool()(kind()([x, y])), pool()(kind()([x, plain]))]
    state = L.GRU(2)(masked)
    outputs += [
        L.GlobalMaxPooling1D()(x),
        L.GRU(2, return_sequences=True)(x, initial_state=state),
        L.GRU(2, return_sequences=True)(x, initial_state=state, mask=embedding.compute_mask(b)),
        L.SimpleRNN(2, return_sequences=True, go_backwards=True)(masked),
        L.LSTM(2, return_sequences=True, zero_output_for_mask=True)(x),
        keras.Sequential([keras.Input((6, 3)), L.Dense(2), L.SimpleRNN(2)])(x),
    ]
    return keras.Model([a, b, steps], outputs)


@case(formats=("keras",))
def mask_ends(keras):
    """Which layers pass a mask on depends on the version."""
    L = keras.layers
    a = ids(keras)
    x = L.Embedding(9, 4, mask_zero=True)(a)
    layers = [L.Identity(), L.Normalization(), L.Normalization(mean=1.0, variance=2.0), L.Rescaling(2.0)]
    layers += [L.UnitNormalization(), L.GaussianNoise(0.1), L.SpatialDropout1D(0.1), lambda x: x * 2.0]
    if is_3(keras):
        layers += [L.RMSNormalization(), L.GroupNormalization(2)]
    else:
        layers += [L.Bidirectional(L.SimpleRNN(2, go_backwards=True, return_sequences=True))]
    return keras.Model(a, [L.GlobalAveragePooling1D()(layer(x)) for layer in layers])


@case()
def attention(keras):
    L = keras.layers
    a, x, memory = ids(keras), keras.Input((3, 4)), keras.Input((5, 4))
    heads, pool = L.MultiHeadAttention, L.GlobalAveragePooling1D
    # In Keras 3, attention takes the masks off its inputs.
    words, keys, both, deep = (L.Embedding(9, 4, mask_zero=True)(a) for _ in range(4))
    for _ in range(2):
        deep = L.LayerNormalization()(L.Add()([deep, heads(1, 2)(query=deep, value=deep)]))
    # In Keras 2, a query that sees nothing has a gradient, though its output is constant.
    dropped = heads(2, 2, dropout=0.1)(both, both)
    outputs = [
        heads(2, 3)(x, x, use_causal_mask=True),
        heads(2, 3, value_dim=2, output_shape=5, use_bias=False)(x, memory, key=L.Dense(2)(memory)),
        heads(2, 2)(x, keys),
        heads(1, 2)(x, x, attention_mask=np.triu(np.ones((1, 3, 3), bool))),
        heads(2, 2)(x, memory, use_causal_mask=True),
        dropped if is_3(keras) else pool()(dropped),
        pool()(deep),
        L.Attention()([x, memory]),
        L.Attention(use_scale=True)([x, x], use_causal_mask=True),
        L.Attention()([words, words]),
        L.AdditiveAttention()([x, words]),
        *L.Attention()([x, words], return_attention_scores=True),
        *heads(2, 2)(x, memory, use_causal_mask=True, return_attention_scores=True),
        L.Softmax()(L.Dense(6)(memory[:, 0]), mask=L.Embedding(9, 1, mask_zero=True).compute_mask(a)),
        L.EinsumDense("abc,cd->abd", (3, 2), bias_axes="d", activation="tanh")(x),
    ]
    return keras.Model([a, x, memory], outputs)


@case(formats=("keras",))
def mask_order(keras):
    """In Keras 3 it depends on the order of the layers whether the other still sees the mask."""
    L = keras.layers
    a, outputs = ids(keras), []
    for order in 1, -1:
        x = L.Embedding(9, 4, mask_zero=True)(a)
        both = [L.Attention()([x, x]), L.MultiHeadAttention(1, 2)(x, x)]
        outputs += [L.Concatenate()([L.GlobalAveragePooling1D()(y) for y in both[::order]])]
    return keras.Model(a, outputs)


@case()
def nested(keras):
    """In an .h5 file, the order of a nested model's weights depends on which are frozen."""
    L = keras.layers

    def block(name):
        layers = [L.Dense(3), L.BatchNormalization(), L.Dense(3), L.BatchNormalization()]
        return keras.Sequential([keras.Input((3,)), *layers], name=name)

    frozen, partly, inner = block("frozen"), block("partly"), block("inner")
    frozen.trainable = False
    partly.layers[0].trainable = partly.layers[1].trainable = False
    x = keras.Input((3,))
    pair = keras.Model(x, [inner(x), L.Dense(3)(x)], name="pair")
    shared = L.Dense(3, name="shared")
    left, right = keras.Input((3,), name="left"), keras.Input((3,), name="right")
    first, second = pair(shared(shared(left)))
    outputs = [frozen(first), partly(second), pair(shared(right))[1]]
    return keras.Model([left, right], [*outputs, keras.Sequential([L.Dense(2)])(right)])


@case(training=True)
def thawed(keras):
    """A base that is frozen, but for its last layers. Keras 2 does not save that of a Sequential."""
    L = keras.layers
    layers = [L.Dense(3), L.BatchNormalization(), L.Dense(3), L.BatchNormalization()]
    x = y = keras.Input((3,))
    for layer in layers:
        y = layer(y)
    base = keras.Model(x, y)
    base.trainable = False
    layers[2].trainable = layers[3].trainable = True
    return keras.Sequential([keras.Input((3,)), base, L.Dense(2)])


@case()
def named(keras):
    L = keras.layers
    inputs = {"z": keras.Input((2,), name="z"), "a": keras.Input((3,), name="a")}
    joined = L.Concatenate()([inputs["z"], inputs["a"]])
    return keras.Model(inputs, {"y": L.Dense(1)(joined), "b": L.Dense(2)(joined)})


@case(formats=("keras",))
def shared_across_models(keras):
    L = keras.layers
    shared, x, y = L.Dense(3), keras.Input((3,)), keras.Input((3,))
    inner = keras.Model(y, L.Dense(3)(shared(y)))
    outputs = L.Dense(2)(inner(shared(x)))
    if is_3(keras):
        step = L.Dense(2)
        for _ in range(2):
            outputs += L.TimeDistributed(step)(x[:, None])[:, 0]
    return keras.Model(x, outputs)


@case()
def operators(keras):
    x, y = keras.Input((3, 4)), keras.Input((3, 4))
    both = [x + y, 1 - x, x * 2.0, x / (y * y + 1), -x, x**2, abs(x), x[:, 0], x[:, :, ::-2], x[:, None, 1:]]
    if is_3(keras):
        K = keras.ops
        more = [K.concatenate([x, y], axis=1), K.mean(x, axis=1, keepdims=True), K.sum(x, (1, 2))]
        more += [K.max(x, -1), K.reshape(x, (-1, 12)), K.transpose(x, (0, 2, 1)), *K.split(x, [1], 2)]
        more += [K.expand_dims(x, -1), K.squeeze(x[:, :1], 1), K.clip(x, -1, 1), K.stack([x, y], 1)]
        more += [K.where(x > 0, x, y), K.cast(x <= y, "float32"), K.softmax(x, 1), K.maximum(x, 0.1)]
        more += [K.matmul(x, K.swapaxes(y, 1, 2)), K.pad(x, ((0, 0), (1, 0), (0, 2))), K.tile(x, (1, 2, 1))]
        more += [f(x) for f in (K.exp, K.square, K.tanh, K.relu, K.relu6, K.sigmoid, K.silu, K.gelu)]
        more += [x[..., 1], K.hard_silu(x), K.hard_sigmoid(x), K.leaky_relu(x, 0.1), K.sqrt(x * x + 1), K.log(x * x + 1)]
        more += [x * np.arange(4, dtype="float32"), keras.activations.relu(x, max_value=1.0)]
        more += [K.argmax(x, 1), K.argmax(x), K.argmax(x, -1, keepdims=True)]
    else:
        more = [tf.concat([x, y], axis=1), tf.reduce_mean(x, 1, keepdims=True), tf.reduce_sum(x, (1, 2))]
        more += [tf.reduce_max(x, -1), tf.reshape(x, (tf.shape(x)[0], 12)), tf.transpose(x, (0, 2, 1))]
        more += [tf.expand_dims(x, -1), tf.squeeze(x[:, :1], 1), tf.clip_by_value(x, -1, 1), tf.stack([x, y], 1)]
        more += [tf.where(x > 0, x, y), tf.cast(x <= y, "float32"), tf.nn.softmax(x, 1), tf.maximum(x, 0.1)]
        more += [tf.matmul(x, y, transpose_b=True), tf.pad(x, ((0, 0), (1, 0), (0, 2))), tf.tile(x, (1, 2, 1))]
        more += [f(x) for f in (tf.exp, tf.square, tf.tanh, tf.nn.relu, tf.nn.relu6, tf.sigmoid, tf.nn.silu, tf.nn.gelu)]
        more += [tf.nn.leaky_relu(x, 0.1), tf.sqrt(x * x + 1), tf.math.log(x * x + 1), *tf.split(x, 2, 2)]
        more += [x * np.arange(4, dtype="float32"), tf.nn.bias_add(x, [1.0, 2.0, 3.0, 4.0])]
        more += [tf.math.l2_normalize(x, -1), tf.argmax(x, -1), tf.argmax(x, output_type=tf.int32)]
        more += [tf.nn.bias_add(x, [1.0, 2.0, 3.0], data_format="NCHW")]
    return keras.Model([x, y], both + more)


@case(formats=("h5",))
def preprocess_input(keras):
    A = keras.applications
    families = A.resnet50, A.densenet, A.mobilenet
    return side_by_side(keras, (2, 2, 3), [family.preprocess_input for family in families])


@case(formats=("keras", "h5"))
def dtypes(keras):
    L = keras.layers
    x, pixels = keras.Input((3,), dtype="float64"), keras.Input((3,), dtype="uint8")
    layers = L.Dense(2), L.Dense(2, dtype="float64")
    return keras.Model([x, pixels], [*(layer(x) for layer in layers), L.Rescaling(1 / 255)(pixels)])


def applications(keras):
    """The families of keras.applications, each at its smallest."""
    A = keras.applications
    sizes = {"Xception": 71, "InceptionV3": 75, "InceptionResNetV2": 75}
    names = "MobileNet MobileNetV2 MobileNetV3Small ResNet50 ResNet50V2 EfficientNetB0"
    names += " EfficientNetV2B0 Xception DenseNet121 VGG16 InceptionV3 InceptionResNetV2"
    for name in (names + " NASNetMobile ConvNeXtTiny").split():
        size = sizes.get(name, 32)
        yield name, lambda: getattr(A, name)(weights=None, input_shape=(size, size, 3), classes=5)
