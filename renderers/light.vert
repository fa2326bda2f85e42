// Covers one light's circle in the light map.

uniform mat3 to_clip;
// The x and y in the world, less the camera's, and the radius.
in vec3 place;
in vec3 strength;
// The direction's x and y, and the half angle, which is negative if no ray meets a wall.
in vec3 beam;

out vec2 offset;
flat out vec3 light_place, light_strength, light_beam;
flat out int number;

// An octagon round the unit circle, as a strip.
const float T = 0.41422;
const vec2 CORNERS[8] = vec2[](
    vec2(-1, -T), vec2(-1, T), vec2(-T, -1), vec2(-T, 1), vec2(T, -1), vec2(T, 1), vec2(1, -T), vec2(1, T)
);

void main() {
    offset = CORNERS[gl_VertexID] * place.z;
    gl_Position = vec4((to_clip * vec3(place.xy + offset, 1.0)).xy, 0.0, 1.0);
    light_place = place;
    light_strength = strength;
    light_beam = beam;
    number = gl_InstanceID;
}
