//! Places the blocks and edges of a CFG on a plane.
//!
//! `layout-rs` draws it in layers. Its time grows faster than the graph, so a large one gets a plain
//! form instead: the blocks in a column, and the edges as arcs beside them.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde::Serialize;

const WIDTH: f64 = 60.0;
const HEIGHT: f64 = 20.0;
/// The library's gaps are fixed and wide, so it lays out larger blocks, and the drawing is shrunk.
const ENLARGED: f64 = 4.0;
/// The most blocks, and the most layers that all edges together may cross, in a layered drawing.
const MOST_BLOCKS: usize = 200;
const MOST_CROSSED: usize = 2000;
/// The search for fewer crossings takes time with the cube of a layer's width.
const WIDEST_UNTANGLED: usize = 24;

#[derive(Default, Serialize)]
pub(crate) struct Drawing {
    layered: bool,
    /// The size of each block.
    size: [f64; 2],
    /// The middle of each block.
    centres: Vec<[f64; 2]>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Edge {
    /// In SVG's notation.
    path: String,
    /// Whether the arrow's head is at the start of the path.
    reversed: bool,
}

/// `edges` join blocks by their places. `ranks` orders the blocks so that few edges lead back.
pub(crate) fn draw(ranks: &[usize], edges: &[(usize, usize)]) -> Drawing {
    let layered = (1..=MOST_BLOCKS).contains(&ranks.len()).then(|| layered(ranks, edges)).flatten();
    Drawing { size: [WIDTH, HEIGHT], ..layered.unwrap_or_else(|| column(ranks.len(), edges)) }
}

/// An edge from its upper block to its lower one, and whether that turned it round.
type Descent = (usize, usize, bool);

/// How many layers the edges cross together, and the most that cross one layer.
fn extent(blocks: usize, edges: &[Descent]) -> (usize, usize) {
    let (mut layers, mut widths) = (vec![0; blocks], vec![0; blocks]);
    let edges = edges.iter().filter(|(from, to, _)| from != to);
    edges.clone().for_each(|&(from, to, _)| layers[to] = layers[to].max(layers[from] + 1));
    edges.flat_map(|&(from, to, _)| layers[from]..layers[to]).for_each(|layer| widths[layer] += 1);
    (widths.iter().sum(), widths.into_iter().max().unwrap_or(0))
}

fn layered(ranks: &[usize], edges: &[(usize, usize)]) -> Option<Drawing> {
    let down =
        |&(a, b): &(usize, usize)| if ranks[a] <= ranks[b] { (a, b, false) } else { (b, a, true) };
    let mut edges = Vec::from_iter(edges.iter().map(down));
    // The library looks for cycles along every path. It finds no path to follow if the edges come
    // from the top down, and its checks are off.
    edges.sort_by_key(|&(from, ..)| ranks[from]);
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    graph.dag.set_validate(false);
    let (crossed, widest) = extent(ranks.len(), &edges);
    if crossed > MOST_CROSSED {
        return None;
    }
    let nodes = Vec::from_iter(ranks.iter().map(|_| {
        let (shape, size) = (ShapeKind::new_box(""), Point::new(WIDTH, HEIGHT).scale(ENLARGED));
        graph.add_node(Element::create(shape, StyleAttr::simple(), Orientation::LeftToRight, size))
    }));
    for (from, to, is_turned) in edges {
        let arrow = if is_turned { Arrow::simple("").reverse() } else { Arrow::simple("") };
        graph.add_edge(arrow, nodes[from], nodes[to]);
    }
    let mut drawing = Drawing { layered: true, ..Drawing::default() };
    graph.do_it(false, widest > WIDEST_UNTANGLED, false, &mut drawing);
    let centres = nodes.iter().map(|&node| graph.pos(node).center().scale(1.0 / ENLARGED));
    Some(Drawing { centres: centres.map(|it| [it.x.round(), it.y.round()]).collect(), ..drawing })
}

fn column(blocks: usize, edges: &[(usize, usize)]) -> Drawing {
    let y = |place: usize| place as f64 * HEIGHT * 1.75;
    let edge = |&(from, to): &(usize, usize)| {
        let (start, end, side) = (y(from), y(to), if to > from { 1.0 } else { -1.0 });
        let reach = WIDTH / 2.0 + 20.0 + 8.0 * from.abs_diff(to).min(16) as f64;
        let (x, far) = (side * WIDTH / 2.0, side * reach);
        let path = match to == from + 1 {
            true => format!("M0 {}V{}", start + HEIGHT / 2.0, end - HEIGHT / 2.0),
            false => format!("M{x} {0}C{far} {0} {far} {1} {x} {1}", start + 4.0, end - 4.0),
        };
        Edge { path, reversed: false }
    };
    let centres = (0..blocks).map(|place| [0.0, y(place)]).collect();
    Drawing { centres, edges: edges.iter().map(edge).collect(), ..Drawing::default() }
}

/// Only the edges are taken from the library's drawing: the page draws the blocks.
impl RenderBackend for Drawing {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        (reversed, _): (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let at = |point: &Point| format!("{:.1} {:.1}", point.x / ENLARGED, point.y / ENLARGED);
        let [(start, leaving), (arriving, end), rest @ ..] = path else { return };
        let mut path = format!("M{}C{} {} {}", at(start), at(leaving), at(arriving), at(end));
        path.extend(rest.iter().map(|(arriving, end)| format!("S{} {}", at(arriving), at(end))));
        self.edges.push(Edge { path, reversed });
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
