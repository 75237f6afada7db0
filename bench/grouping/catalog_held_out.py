"""The generated bugs of the held-out part. Do not read this file while you tune grouping."""

from catalog import Catalog

C = Catalog({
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

CXX = Catalog({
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

RUST = Catalog({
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
