// Colours one pixel of a sprite or shape. Colours are premultiplied, except in a material's hands.
// Each switch adds work for every pixel, so a run gets only those that some row of it needs.

uniform sampler2D _page;
uniform vec2 _texel_size;

// On the page from 0 to 1; with SHARP, in texels; with SHAPES, on the sprite from 0 to 1.
in vec2 _texel;
#if TINTED
flat in vec4 _tint;
#endif
out vec4 _fragment;

#if SHARP
flat in vec2 _sharpness;

// Magnified texels stay crisp: neighbours blend over one screen pixel, not over a whole texel.
vec4 _sample(vec2 texel) {
    vec2 edge = floor(texel + 0.5);
    return texture(_page, (edge + clamp((texel - edge) * _sharpness, -0.5, 0.5)) * _texel_size);
}
#endif

#if SHAPES
flat in vec4 _region;
flat in vec4 _extent_and_border;
// Whether it has soft edges, is an ellipse, and has a border.
flat in vec3 _shape;

vec4 _sample_at(vec2 uv) {
    return _sample(_region.xy + clamp(uv, 0.0, 1.0) * _region.zw);
}

// How much of the pixel at `point` a shape about (0, 0) covers. Lengths are pixels.
float _cover(vec2 point, vec2 reach) {
    reach = max(reach, 1e-6);
    vec2 along = clamp(min(reach - abs(point) + 0.5, 2.0 * reach), 0.0, 1.0);
    vec2 unit = max(abs(point), 1e-4) / reach;
    float radius = length(unit);
    float outside = (radius - 1.0) * radius / length(unit / reach);
    float disc = clamp(0.5 - outside, 0.0, min(1.0, 3.1416 * reach.x * reach.y));
    return _shape.y > 0.0 ? disc : along.x * along.y;
}

float _coverage() {
    vec2 point = (_texel - 0.5) * _extent_and_border.xy, reach = _extent_and_border.xy / 2.0;
    vec2 hole = reach - _extent_and_border.zw;
    float inner = _shape.z > 0.0 && min(hole.x, hole.y) > 0.0 ? _cover(point, hole) : 0.0;
    return _shape.x > 0.0 ? max(_cover(point, reach) - inner, 0.0) : 1.0;
}
#endif

#if SEAMLESS
uniform mat3 _to_projected;
flat in vec4 _own_region;
flat in vec4 _to_own_texel;
flat in vec2 _origin;
flat in float _is_tile;

// Where two cut-out tiles meet, filtering leaves each half transparent, and the ground would show through.
// So a pixel is at least as opaque as the texel under its centre. All tiles ask about the very same point,
// which is never on the edge of a texel, so exactly one of them owns it.
vec4 _sealed(vec4 filtered) {
    vec2 point = (floor((_to_projected * vec3(gl_FragCoord.xy, 1.0)).xy * 16.0) + 0.5) / 16.0;
    vec2 texel = clamp(floor(mat2(_to_own_texel) * (point - _origin)), vec2(0.0), _own_region.zw - 1.0);
    vec4 exact = texelFetch(_page, ivec2(_own_region.xy + texel), 0);
    bool kept = _is_tile == 0.0 || exact.a <= filtered.a;
    return kept ? filtered : filtered.a < 0.1 ? exact : filtered * (exact.a / filtered.a);
}
#endif

#if MATERIAL
flat in vec4 _straight_tint;
flat in vec3 _size_and_additive;
void _load_fields();
vec4 shade(vec4 color, vec2 uv);

vec2 sprite_size() {
    return _size_and_additive.xy;
}

vec4 sprite_color(vec2 uv) {
    vec4 texel = _sample_at(uv);
    return vec4(texel.rgb / max(texel.a, 1e-6), texel.a);
}
#endif

#if PEELS
// For each pixel, the order of the last sprite that has been blended there.
uniform sampler2D _peeled;
flat in float _order;
#endif

void main() {
#if MATERIAL
    _load_fields();
    vec4 shaded = clamp(shade(sprite_color(_texel) * _straight_tint, clamp(_texel, 0.0, 1.0)), 0.0, 1.0);
    _fragment = vec4(shaded.rgb, 1.0 - _size_and_additive.z) * shaded.a * _coverage();
#elif SHAPES && SEAMLESS
    _fragment = _sealed(_sample_at(_texel)) * _tint * _coverage();
#elif SHAPES
    _fragment = _sample_at(_texel) * _tint * _coverage();
#elif SEAMLESS
    _fragment = _sealed(_sample(_texel)) * _tint;
#elif SHARP
    _fragment = _sample(_texel) * _tint;
#elif TINTED && TEXTURED
    _fragment = texture(_page, _texel) * _tint;
#elif TINTED
    _fragment = _tint;
#else
    _fragment = texture(_page, _texel);
#endif
#if LIT
    _fragment = _lit(_fragment);
#endif
#if PEELS
    if (_fragment.a < 0.002 || _order < texelFetch(_peeled, ivec2(gl_FragCoord.xy), 0).r + 0.5 / 2097152.0) {
        discard;
    }
    gl_FragDepth = _order;
#endif
}
