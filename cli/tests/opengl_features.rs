//! What OpenGL's GLSL has and Vulkan's lacks, and so is made from other things.

use super::Folder;
use super::opengl::{GREEN, TARGETS, draw, green_if, pair};

fn fragment(text: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("a.frag", text)
}

const INITIAL: &str = "#version 120
    struct Light { vec3 colour; bool on; }; const float HALF = 0.5;
    uniform float unset, gain = HALF * 4.0; uniform mat2 turn = mat2(1, 2, 3, 4); uniform int steps[] = int[](-5, 6);
    uniform Light lights[2] = Light[](Light(vec3(7), false), Light(vec3(8, 9, 10), true));";

#[test]
fn uniforms_start_with_their_initial_values() {
    let rest = "turn[1] == vec2(3, 4) && steps[0] == -5 && steps.length() == 2 && lights[1].colour.z == 10.0
        && lights[1].on && !lights[0].on && gain == 2.0 + unset";
    let folder = fragment(green_if(INITIAL, rest));
    for target in TARGETS {
        assert_eq!(draw(&folder, &format!("a.frag -t {target}"))[0], GREEN, "{target}");
        assert_eq!(draw(&folder, &format!("a.frag -t {target} --set gain=3 --set unset=1"))[0], GREEN, "{target}");
    }
}

#[test]
fn an_initial_value_serves_every_stage_and_is_stored() {
    let vertex = "#version 120\nattribute vec4 p; uniform float k = 1.5; void main() { gl_Position = p; }";
    let folder = pair(vertex, &green_if("#version 120\nuniform float first, k;", "k == 1.5"));
    folder.run("compile a.vert a.frag -t pi4 -o a.qpo").done();
    assert_eq!(draw(&folder, "a.qpo -t pi4")[0], GREEN);
    let text = fragment(green_if("#version 120\nuniform float k = 1.5;", "k")).run("opt a.frag").done();
    assert!(text.contains("initial 0x3fc00000"), "{text}");
    assert_eq!(Folder::new().with("a.qir", &text).run("opt a.qir").done(), text);

    let header = folder.run("compile a.vert a.frag -t pi3 --emit c").done();
    assert!(header.contains("_uniforms_initial[4] = {\n    0x00, 0x00, 0xc0, 0x3f,"), "{header}");
    assert!(header.contains("values->uniform_k = 1.5f;"), "{header}");
    let items = folder.run("compile a.vert a.frag -t pi3 --emit rust").done();
    assert!(items.contains("self.uniform_k = f32::from_bits(0x3fc00000);"), "{items}");
}

#[test]
fn fixed_function_names_are_attributes_varyings_and_uniforms() {
    let vertex = "void main() {
        gl_Position = ftransform(); gl_FrontColor = gl_Color * gl_LightSource[1].diffuse; gl_BackColor = vec4(0);
        for (int i = 0; i < 2; i++) gl_TexCoord[i] = gl_TextureMatrix[i] * gl_MultiTexCoord1; }";
    let condition = "distance(gl_Color, vec4(1, 0.5, 0, 1)) + distance(gl_TexCoord[1].xy, vec2(3, 4)) < gl_Fog.end";
    let folder = pair(vertex, &green_if("", condition));
    let [colours, coordinates] = ["1,1,1,1", "3,4,0,1"].map(|value| [value; 3].join(","));
    let arguments = format!(
        "--attribute gl_Vertex=-1,-1,0,1,4,-1,0,1,-1,4,0,1 --attribute gl_Color={colours} --attribute \
         gl_MultiTexCoord1={coordinates} --set gl_LightSource[1].diffuse=2,0.5,-1,1 --set gl_Fog.end=0.01"
    );
    for target in TARGETS {
        assert_eq!(draw(&folder, &format!("a.vert a.frag -t {target} {arguments}"))[0], GREEN, "{target}");
    }
}

#[test]
fn a_shader_may_define_a_built_in_function_again() {
    let head = "#version 120\nuniform float x;
        float before() { return mod(x, 2.0); }
        float mod(float a, float b) { float b = 7.0; return a + b; }
        mat2 transpose(mat2 m) { return m * 2.0; }";
    let condition =
        "before() == 1.0 && mod(x, 2.0) == 10.0 && mod(vec2(x), 2.0).y == 1.0 && transpose(mat2(x))[0].x == 6.0";
    assert_eq!(draw(&fragment(green_if(head, condition)), "a.frag -t pi4 --set x=3")[0], GREEN);
}

#[test]
fn a_comment_may_be_in_any_encoding() {
    let text = [b"// Ren\xe9\n", green_if("", "true").as_bytes(), b"\0"].concat();
    assert_eq!(draw(&fragment(text), "a.frag -t pi4")[0], GREEN);
}

#[test]
fn counters_lie_at_their_offsets_in_a_buffer_for_each_binding() {
    let text = "#version 460\nlayout(binding = 0) buffer Data { uint r[4]; };
        layout(binding = 0, offset = 4) uniform atomic_uint up; layout(binding = 0) uniform atomic_uint down[2];
        void main() {
            r = uint[](atomicCounterIncrement(up), atomicCounterDecrement(down[1]), atomicCounterSubtract(down[0], 1 + 2), atomicCounter(up));
        }";
    let run = "run a.comp -t pi5 --buffer 4:0=int:1,10,20,30 --print r --print gl_AtomicCounterBlock_0=int";
    assert_eq!(Folder::new().with("a.comp", text).run(run).done(), "10 29 20 11\n1 11 17 29\n");
}

#[test]
fn framebuffer_fetch_sees_the_triangle_before() {
    let extension = "#extension GL_EXT_shader_framebuffer_fetch : require\nprecision mediump float;";
    let twice = format!("--attribute p={}", ["-1,-1,4,-1,-1,4"; 2].join(","));
    for (version, input, rest) in [
        ("100", "attribute", "void main() { gl_FragColor = gl_LastFragData[0] + vec4(0, 0.2, 0, 0); }"),
        ("300 es", "in", "layout(location = 0) inout vec4 c; void main() { c.g += 0.2; }"),
    ] {
        let vertex = format!("#version {version}\n{input} vec2 p; void main() {{ gl_Position = vec4(p, 0, 1); }}");
        let folder = pair(&vertex, &format!("#version {version}\n{extension} {rest}"));
        for target in ["pi4", "pi5"] {
            assert_eq!(draw(&folder, &format!("a.vert a.frag -t {target} {twice}"))[0], [0, 102, 0, 255], "{version}");
        }
        folder.run("compile a.vert a.frag -t pi3").refused_with("a.frag:3: VC4 has no framebuffer fetch");
    }
}

#[test]
fn a_structures_samplers_follow_it_through_arrays_and_calls() {
    let head = "struct Layer { sampler2D maps[2]; float gain; }; struct Decal { Layer layer; sampler2D mask; };
        uniform Decal decals[3];
        vec4 look(Layer layer) { return texture2D(layer.maps[1], vec2(0)) * layer.gain; }
        vec4 shade(Decal decals) { return look(decals.layer) + texture2D(decals.mask, vec2(0)); }";
    let folder = fragment(green_if(head, "shade(decals[2]).rgb == vec3(3, 0, 1)"));
    let folder = folder
        .with("red.frag", "void main() { gl_FragColor = vec4(1, 0, 0, 1); }")
        .with("blue.frag", "void main() { gl_FragColor = vec4(0, 0, 1, 1); }");
    for colour in ["red", "blue"] {
        folder.run(&format!("run {colour}.frag -t pi4 --size 2x2 -o {colour}.png")).done();
    }
    let arguments = "--texture decals.layer.maps=red.png --texture decals.mask=blue.png --set decals[2].layer.gain=3";
    for target in TARGETS {
        assert_eq!(draw(&folder, &format!("a.frag -t {target} {arguments}"))[0], GREEN, "{target}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&folder.run("compile a.frag -t pi4 --emit json").done()).unwrap();
    let uniforms = json["programs"][0]["uniforms"].to_string();
    let read = Vec::from_iter((0..6).filter(|element| uniforms.contains(&format!("\"element\":{element}"))));
    assert_eq!(read, [0, 2, 5], "{uniforms}");
}
