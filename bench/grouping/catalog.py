"""What generated bugs are made of: a fault, inside a function of some shape.

In a shape, @N is the bug's number, @BODY the fault, and @PARAM and @ARG a parameter that a later
release adds. Each shape is a definition and the statement that calls it. A fault may begin
with functions of its own, which end at @THEN.
"""

from dataclasses import dataclass, field


@dataclass
class Catalog:
    faults: dict[str, str]
    shapes: dict[str, tuple[str, str]]
    start: str = ""  # declarations that its bugs share
    flags: list[str] = field(default_factory=list)
    uses: int = 2  # the number of functions that get each fault


C_RECURSION = """
int descend@N(int n) { volatile int pad[8] = {n}; return yes ? descend@N(n + 1) + pad[0] : @N; }
int pong@N(int n);
int ping@N(int n) { volatile int pad[8] = {n}; return yes ? pong@N(n + 1) + pad[0] : @N; }
int pong@N(int n) { volatile int pad[9] = {n}; return yes ? ping@N(n + 2) + pad[0] : @N; }
"""

C = Catalog({
    "write": "*(int *)bad = @N;",
    "read": "sink = ((int *)bad)[3] + @N;",
    "strlen": "sink = strlen(bad) + @N;",
    "last memcpy": "memcpy(bad, text, yes + @N);",
    "last callback": "((void (*)(int))bad)(@N);",
    "division": "sink = (sink + @N) / zero;",
    "assert": "assert(yes == 0);",
    "abort": "if (yes) abort(); sink = @N;",
    "noreturn helper": 'if (yes) die("bug @N"); sink = @N;',
    "undeclared helper": 'if (yes) give_up("bug @N"); sink = @N;',
    "inline helper": "if (yes) stop(@N); sink = @N;",
    "trap helper": "if (yes) halt(); sink = @N;",
    "checking helper": 'require(!yes, "bug @N"); sink = @N;',
    "last free": "void *volatile p = malloc(@N + 8); free(p); free(p);",
    "recursion": C_RECURSION + "@THEN sink = descend@N(yes);",
    "g_assert": "g_assert(yes == 0);",
    "g_error": 'if (yes) g_error("bug %d", yes); sink = @N;',
}, {
    "extern": ("NOINLINE void step@N(int a @PARAM) { @BODY }", "step@N(yes @ARG);"),
    "static": ("static void step@N(int a @PARAM) { @BODY }", "step@N(yes @ARG);"),
    "constant": ("static NOINLINE void step@N(int a @PARAM) { sink = a; @BODY }",
                 "step@N(7 @ARG);"),
    "pointer": ("static void step@N(int a @PARAM) { @BODY }",
                "__typeof__(step@N) *volatile f = step@N; f(yes @ARG);"),
})

C_MORE = Catalog({
    **{name: C.faults[name] for name in ("write", "assert", "noreturn helper", "inline helper",
                                         "undeclared helper", "last free", "recursion")},
    "strcmp": "sink = strcmp(bad, text) + @N;",
    "fputs": "fputs(text, (FILE *)bad); sink = @N;",
    "trap": "if (yes) __builtin_trap(); sink = @N;",
    "helper with a loop": 'if (yes) shut_down("bug %d", @N); sink = @N;',
    "helper that raises": "if (yes) kill_self(); sink = @N;",
    "helper in a switch": "switch (yes) { case 0: sink = 3; break; case 2: puts(text); break; "
                          "case 3: sink++; break; case 4: sink *= @N; break; case 5: sink--; "
                          'break; default: die("bug @N"); }',
    "g_assert_cmpint": "g_assert_cmpint(yes, ==, 0);",
    "mutual recursion": C_RECURSION + "@THEN sink = ping@N(yes);",
}, {
    "in a loop": ("static void step@N(int a @PARAM) { for (int i = 0; i < a; i++) { @BODY } }",
                  "step@N(yes @ARG);"),
    "qsort": ("static int step@N(const void *a, const void *b) { @BODY return 0; }",
              "int pair[2] = {0}; qsort(pair, 2, sizeof *pair, step@N);"),
    "thread": ("static void *step@N(void *a) { @BODY return 0; }",
               "pthread_t t; pthread_create(&t, 0, step@N, 0); pthread_join(t, 0);"),
})

CXX = Catalog({
    "write": C.faults["write"],
    "read": C.faults["read"],
    "string": "sink = std::string((char *)bad + 1).size() + @N;",
    "at": "sink = numbers.at(yes + @N);",
    "throw": 'if (yes) throw std::runtime_error("bug @N");',
    "throwing helper": 'if (yes) reject("bug @N"); sink = @N;',
    "undeclared helper": C.faults["undeclared helper"],
    "CHECK": 'CHECK(yes == 0) << "bug @N";',
    "LOG(FATAL)": 'if (yes) LOG(FATAL) << "bug " << @N;',
    "ABSL_RAW_CHECK": 'ABSL_RAW_CHECK(yes == 0, "bug @N");',
    "qFatal": 'if (yes) qFatal("bug @N");',
}, {
    "method": ("namespace shop { struct Cart@N { NOINLINE void run(int a @PARAM) { @BODY } }; }",
               "shop::Cart@N().run(yes @ARG);"),
    "anonymous": ("namespace { struct Reader@N { void run(int a @PARAM) { @BODY } }; }",
                  "Reader@N().run(yes @ARG);"),
    "operator": ("struct Key@N { void operator<(int a) { @BODY } };", "Key@N() < yes;"),
    "template": ('template <class T> std::string render@N(T a @PARAM) { @BODY return ""; }',
                 "render@N(@VALUE @ARG);"),
    "lambda": ("static void wire@N(int a @PARAM) { job = [] { @BODY }; }",
               "wire@N(yes @ARG); job();"),
    "constructor": ("namespace { template <class T> struct Box@N { Box@N(T a @PARAM) { @BODY } "
                    "}; }", "Box@N box(@VALUE @ARG);"),
    "virtual": ("struct Task@N : Task { void run() override { @BODY } };",
                "Task *volatile task = new Task@N; task->run();"),
}, uses=3)

CXX_MORE = Catalog({
    **{name: CXX.faults[name] for name in ("write", "throwing helper", "LOG(FATAL)")},
    "map": "sink = ((std::map<int, int> *)bad)->count(@N);",
    "optional": "sink = (yes ? std::optional<int>() : @N).value();",
    "substr": "sink = std::string(text).substr(yes + @N + 900).size();",
    "CHECK_EQ": "CHECK_EQ(+yes, 0);",
    "Q_ASSERT": "Q_ASSERT(yes == 0);",
    "StatusOr": 'sink = (yes ? absl::StatusOr<int>(absl::UnknownError("")) : @N).value();',
    "own logger": 'if (yes) Fatal().stream << "bug @N"; sink = @N;',
}, {
    "generic lambda": ("struct Net@N { static void wire(int a @PARAM) { "
                       "[](auto b) { @BODY }(@VALUE); } };", "Net@N::wire(yes @ARG);"),
    "conversion": ("namespace { struct Flag@N { operator bool() const { @BODY return 1; } }; }",
                   "sink = bool(Flag@N());"),
    "local class": ("void outer@N(int a @PARAM) { struct Local { void run() { @BODY } }; "
                    "Local().run(); }", "outer@N(yes @ARG);"),
    "comparator": ("namespace { struct Less@N { bool operator()(int a, int b) const { @BODY "
                   "return a < b; } }; }", "std::sort(numbers.begin(), numbers.end(), Less@N());"),
    "shift": ("namespace io { struct Out@N {}; template <class T> static void "
              "operator<<(Out@N, T a) { @BODY } }", "io::Out@N() << @VALUE;"),
}, uses=3)

RUST = Catalog({
    "write": "unsafe { (bad() as *mut usize).add(1).write_volatile(@N) }",
    "unwrap": "keep(nothing().unwrap() + @N);",
    "index": "keep([1, 2, @N][yes() + 5]);",
    "panic": 'if yes() > 0 { panic!("bug {}", @N) }',
    "helper": 'if yes() > 0 { die("bug @N") }',
    "abort": "if yes() > 0 { std::process::abort() } keep(@N);",
    "division": "keep(@N / (yes() - 1));",
}, {
    "function": ("#[inline(never)] fn step@N(a: usize @PARAM) { @BODY }", "step@N(yes() @ARG);"),
    "generic": ("struct Cart@N<T>(T); impl<T> Cart@N<T> { fn add(&self @PARAM) { @BODY } }",
                "Cart@N::add(&Cart@N(@VALUE) @ARG);"),
    "trait": ("struct Job@N; impl Task for Job@N { fn run(&self) { @BODY } }",
              "let task: &dyn Task = &Job@N; task.run();"),
})

RUST_MORE = Catalog({
    **{name: RUST.faults[name] for name in ("write", "helper")},
    "expect": 'keep("x@N".repeat(yes()).parse().expect("a number"));',
    "slice": 'keep("@N"[yes() + 9..].len());',
    "assert_eq": "assert_eq!(yes(), @N + 2);",
    "borrow": "let c = std::cell::RefCell::new(@N); let b = (yes() > 0).then(|| c.borrow()); "
              "*c.borrow_mut() += 1;",
    "map": "keep(std::collections::HashMap::<usize, usize>::from([(0, @N)])[&yes()]);",
}, {
    "drop": ("struct Guard@N<T>(T); impl<T> Drop for Guard@N<T> { fn drop(&mut self) { @BODY } }",
             "drop(Guard@N(@VALUE));"),
    "iterator": ("fn sum@N(a: usize @PARAM) { (0..a).for_each(|_| { @BODY }) }",
                 "sum@N(yes() @ARG);"),
    "other module": ("struct Item@N; mod view@N { use super::*; impl Item@N { "
                     "pub fn show(&self @PARAM) { @BODY } } }", "Item@N::show(&Item@N @ARG);"),
})

C_THIRD = Catalog({
    **{name: C.faults[name] for name in ("read", "abort", "last memcpy", "checking helper")},
    "last strcpy": "strcpy(text + @N, bad);",
    "last fclose": "sink = @N; fclose((FILE *)bad);",
    "remainder": "sink = @N % zero;",
    "realloc": "char *volatile p = malloc(@N); p = realloc(p + 8, 99); sink = @N;",
    "second test": 'if (zero) die("never @N"); puts(text); if (yes) die("bug @N"); sink = @N;',
    "abort after a message": 'if (yes) { fprintf(stderr, "bug @N\\n"); abort(); } sink = @N;',
    "assert with words": 'assert(!yes && "bug @N");',
    "g_assert_not_reached": "if (yes) g_assert_not_reached(); sink = @N;",
    "g_strdup": "sink = g_strdup((char *)bad + 1)[0] + @N;",
}, {
    "table": ("static void step@N(int a) { @BODY } static void other@N(int a) { sink = a; } "
              "static void (*const table@N[])(int) = {other@N, step@N, other@N};",
              "table@N[yes](yes);"),
    "argument": ("static void step@N(int a) { @BODY } NOINLINE void each@N(void (*f)(int) @PARAM) "
                 "{ for (int i = 0; i <= yes; i++) f(i); }", "each@N(step@N @ARG);"),
    "inlined twice": ("static inline void step@N(int a @PARAM) { @BODY }",
                      "if (zero) step@N(1 @ARG); puts(text); step@N(2 @ARG);"),
    "once": ("static void step@N(void) { @BODY }",
             "static pthread_once_t once = PTHREAD_ONCE_INIT; pthread_once(&once, step@N);"),
    "variadic": ("void step@N(int a, ...) { @BODY }", "step@N(yes, 2 @ARG);"),
})

CXX_THIRD = Catalog({
    **{name: CXX.faults[name] for name in ("read", "throw", "undeclared helper", "qFatal")},
    "stoi": "sink = std::stoi(text) + @N;",
    "empty function": "sink = @N; std::function<void()> f; if (zero) f = job; f();",
    "push_back": "((std::vector<int> *)bad)->push_back(@N);",
    "terminate": "if (yes) std::terminate(); sink = @N;",
    "CHECK_LT": "CHECK_LT(yes + @N, 0);",
    "assert": "assert(yes == 0); sink = @N;",
}, {
    "destructor": ("namespace { struct Lock@N { ~Lock@N() noexcept(false) { @BODY } }; }",
                   "Lock@N();"),
    "predicate": ("static void find@N(int a @PARAM) { sink = std::any_of(numbers.begin(), "
                  "numbers.end(), [](int n) { @BODY return n > 0; }); }", "find@N(yes @ARG);"),
    "subscript": ("template <class T> struct Grid@N { int operator[](T a) { @BODY return 1; } };",
                  "sink = Grid@N<decltype(@VALUE)>()[@VALUE];"),
    "member pointer": ("struct Menu@N { void open(int a) { @BODY } };",
                       "auto volatile item = &Menu@N::open; Menu@N menu; (menu.*item)(yes);"),
    "nested": ("namespace db::v2 { struct Table@N { struct Row { static void get(int a @PARAM) "
               "{ @BODY } }; }; }", "db::v2::Table@N::Row::get(yes @ARG);"),
    "map key": ("struct Id@N { int n; bool operator<(const Id@N &b) const { @BODY return n < b.n; "
                "} };", "std::map<Id@N, int> ids; ids[{1}] = 1; ids[{yes + 1}] = 2;"),
    "override": ("namespace { struct Job@N final : Task { void run() override { @BODY } }; } "
                 "NOINLINE void drive@N(Task &task) { task.run(); sink++; }",
                 "Job@N task; drive@N(task);"),
}, uses=3)

RUST_THIRD = Catalog({
    **{name: RUST.faults[name] for name in ("write", "helper", "abort")},
    "unreachable": "if yes() > 0 { unreachable!() } keep(@N);",
    "remove": "keep(vec![@N].remove(yes()));",
    "try_into": "keep(<u8 as std::convert::TryFrom<usize>>::try_from(yes() + @N + 300).unwrap() "
                "as usize);",
    "copy": "[0; 2].copy_from_slice(&[@N; 4][yes()..]);",
}, {
    "operator": ("struct Sum@N; impl std::ops::Neg for Sum@N { type Output = (); "
                 "fn neg(self) { @BODY } }", "-Sum@N;"),
    "sort key": ("fn order@N(a: usize @PARAM) { [a, 2, 3].sort_by_key(|n| { { @BODY }; *n }) }",
                 "order@N(yes() @ARG);"),
    "boxed": ("fn make@N(a: usize @PARAM) -> Box<dyn Fn()> { Box::new(|| { @BODY }) }",
              "make@N(yes() @ARG)();"),
})

C_FOURTH = Catalog({
    "field": "sink = ((struct node *)bad)->next->value + @N;",
    "counter": "((struct node *)bad)->value += @N;",
    "stack smashing": "char name[16]; memset(name, 'a', yes * (64 + @N)); puts(name);",
    "use after free": "struct node *volatile n = calloc(1, sizeof *n); n->next = n; free(n); "
                      "sink = n->next->value + @N;",
    "format": 'snprintf(text, sizeof text, "%d: %s", @N, ((struct node *)bad)->name);',
    "heap overflow": "char *volatile p = malloc(5000), *volatile q = malloc(5000); "
                     "memset(p, 'a', 5100 + @N); puts(p); free(q); sink = @N;",
    "overrun": "int *volatile p = calloc(4, sizeof *p); size_t count = zero; "
               "for (size_t i = 0; i < count - 1; i++) sink += p[i] * @N;",
    "unset hook": "hooks.on_close(@N); sink++;",
    "own assertion": "VERIFY(yes > @N);",
    "negative size": "bad = xmalloc(zero - @N);",
    "g_string_append": "g_string_append(&((struct node *)bad)->label, text); sink = @N;",
}, {
    "early return": ("static int step@N(int a @PARAM) { if (a < 0) return -1; @BODY return a; }",
                     "if (step@N(yes @ARG) < 0) puts(text);"),
    "state machine": ("int step@N(int a @PARAM) { switch (a) { case 0: return 1; case 1: { @BODY "
                      "return 2; } case 2: puts(text); return 3; default: return -1; } }",
                      "for (int state = zero; state >= 0;) state = step@N(state @ARG);"),
    "tree walk": ("static void step@N(int depth @PARAM) { if (depth > 0) { step@N(depth - 1 @ARG); "
                  "sink++; return; } @BODY }", "step@N(yes + 2 @ARG);"),
    "cleanup": ("int step@N(int a @PARAM) { int result = -1; FILE *log = fmemopen(0, 64, \"w\"); "
                "if (!log || !a) goto out; { @BODY } result = 0; out: if (log) fclose(log); "
                "return result; }", "sink = step@N(yes @ARG);"),
    "driver": ("static int step@N(int a @PARAM) { @BODY return 0; } "
               "struct { __typeof__(step@N) *open; } volatile driver@N = {step@N};",
               "sink = driver@N.open(yes @ARG);"),
    "main loop": ("static gboolean step@N(gpointer data) { @BODY return FALSE; }",
                  "g_idle_add(step@N, 0); g_main_context_iteration(0, FALSE);"),
    "at exit": ("static void step@N(void) { @BODY }", "atexit(step@N);"),
}, """
struct node { struct node *next; int value; char name[20]; GString label; };
struct { void (*volatile on_close)(int); } hooks;
void verify_failed(const char *test, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s is false\\n", file, line, test);
    @ABORT();
}
#define VERIFY(test) ((test) ? (void)0 : verify_failed(#test, __FILE__, __LINE__))
void *xmalloc(size_t size) { void *p = malloc(size); if (!p) die("out of memory"); return p; }
""", ["-fstack-protector-strong"])

CXX_FOURTH = Catalog({
    "empty unique_ptr": "std::unique_ptr<Account> p(zero ? new Account : 0); sink = p->id + @N;",
    "member": "((Account *)bad)->id = @N;",
    "deleted object": "Plugin *volatile p = new Clock; delete p; p->poll(@N); sink++;",
    "pure virtual": "Clock *volatile p = new Clock; p->~Clock(); ((Plugin *)p)->poll(@N); sink++;",
    "string copy": "std::string name = ((Account *)bad)->name; puts(name.c_str()); sink = @N;",
    "lock": "std::lock_guard<std::mutex> guard(((Account *)bad)->lock); sink = @N;",
    "missing key": "std::unordered_map<int, int> ages{{0, 1}}; sink = ages.at(yes + @N);",
    "negative size": "numbers.resize(zero - @N);",
    "index": "sink = numbers[yes + @N];",
    "own exception": 'if (yes) throw ConfigError("bug @N"); sink = @N;',
    "unjoined thread": "{ std::thread worker(pause); if (zero) worker.join(); } sink = @N;",
    "CHECK_NOTNULL": "sink = *CHECK_NOTNULL(zero ? text : nullptr) + @N;",
}, {
    "getter": ("namespace app { class User@N { public: std::string name(int a @PARAM) const; }; "
               "std::string User@N::name(int a @PARAM) const { @BODY return text; } }",
               "sink = app::User@N().name(yes @ARG).size();"),
    "worker": ("struct Pool@N { void work(int a @PARAM) { @BODY } };",
               "Pool@N pool; std::thread(&Pool@N::work, &pool, +yes @ARG).join();"),
    "bound slot": ("struct View@N { void clicked(int a @PARAM) { @BODY } };",
                   "View@N view; job = std::bind(&View@N::clicked, &view, +yes @ARG); job();"),
    "make_shared": ("namespace net { struct Session@N { Session@N(int a @PARAM) { @BODY } }; }",
                    "sink = std::make_shared<net::Session@N>(+yes @ARG).use_count();"),
    "second base": ("struct Panel@N : Clock, Task { void run() override { @BODY } };",
                    "Task *volatile task = new Panel@N; task->run();"),
    "pack": ("namespace util { template <class... T> auto emit@N(T &&...a) { @BODY "
             "return sizeof...(a); } }", "sink = util::emit@N(@VALUE @ARG);"),
    "visitor": ("struct Print@N { template <class T> void operator()(const T &a) { @BODY } };",
                "std::visit(Print@N(), std::variant<int, double, char>(@VALUE));"),
    "assignment": ("struct Buffer@N { Buffer@N &operator=(const Buffer@N &b) { @BODY "
                   "return *this; } };", "Buffer@N a, b; a = b;"),
    "queued lambda": ("struct Client@N { void send(int a @PARAM) { job = [this, a] { @BODY }; } };",
                      "Client@N client; client.send(yes @ARG); job();"),
}, """
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <variant>
struct Account { long id; std::string name; std::mutex lock; };
struct Plugin { virtual void poll(int) = 0; virtual ~Plugin() { on_unload(this); }
                static inline void (*volatile on_unload)(Plugin *) = [](Plugin *) {}; };
struct Clock : Plugin { void poll(int n) override { sink = n; } };
struct Timer : Plugin { void poll(int n) override { sink -= n; } } timer;
struct ConfigError : std::runtime_error { using runtime_error::runtime_error; };
""", ["-D_GLIBCXX_ASSERTIONS"])

RUST_FOURTH = Catalog({
    "I/O error": 'keep(std::fs::read("/missing/@N").unwrap().len());',
    "empty list": "keep(*vec![@N; yes() - 1].last().unwrap());",
    "off by one": "let list = vec![@N; yes()]; for i in 0..=list.len() { keep(list[i]) }",
    "inside a character": 'keep("\\u{e9}@N".split_at(yes()).1.len());',
    "assert": 'assert!(yes() > @N, "only {} left", yes());',
    "capacity": "keep(Vec::<u64>::with_capacity(yes().wrapping_sub(@N + 1)).as_ptr() as usize);",
    "C string": "keep(unsafe { std::ffi::CStr::from_ptr(bad() as _) }.to_bytes().len() + @N);",
    "recursion": "fn depth@N(n: usize) -> usize { if n == 0 { return @N } "
                 "let d = depth@N(n + 1); keep(d); d + 1 }\n@THEN keep(depth@N(yes()));",
}, {
    "fallible method": ("struct Store@N; impl Store@N { fn open(&mut self, a: usize @PARAM) -> "
                        "Result<usize, String> { { @BODY }; Ok(a) } }",
                        "keep(Store@N.open(yes() @ARG).unwrap_or(0));"),
    "thread": ("fn start@N(a: usize @PARAM) { std::thread::spawn(move || { @BODY }).join(); }",
               "start@N(yes() @ARG);"),
    "display": ("struct Name@N; impl fmt::Display for Name@N { fn fmt(&self, f: &mut "
                'fmt::Formatter) -> fmt::Result { { @BODY }; f.write_str("name") } }',
                "keep(Name@N.to_string().len());"),
    "next": ("struct Rows@N<T>(T); impl<T> Iterator for Rows@N<T> { type Item = usize; "
             "fn next(&mut self) -> Option<usize> { { @BODY }; nothing() } }",
             "keep(Rows@N(@VALUE).collect::<Vec<_>>().len());"),
    "async": ("async fn serve@N(a: usize @PARAM) { @BODY }", "block_on(serve@N(yes() @ARG));"),
    "default method": ("trait Codec@N { fn encode(&self @PARAM) { @BODY } } "
                       "impl<T> Codec@N for Option<T> {}",
                       "Codec@N::encode(&Some(@VALUE) @ARG);"),
    "conversion": ("struct Id@N; impl From<usize> for Id@N { fn from(a: usize) -> Self { "
                   "{ @BODY }; Id@N } }", "let id: Id@N = yes().into();"),
}, """
use std::{fmt, future::Future, sync::Arc, task};
#[used] static KEPT: &AtomicUsize = &VALUE; // or the optimizer removes what `keep` is given
struct Idle;
impl task::Wake for Idle { fn wake(self: Arc<Self>) {} }
fn block_on(future: impl Future) {
    let (mut future, waker) = (Box::pin(future), Arc::new(Idle).into());
    while future.as_mut().poll(&mut task::Context::from_waker(&waker)).is_pending() {}
}
""")
