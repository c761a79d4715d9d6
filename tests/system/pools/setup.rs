//! What a start says of a configuration that does not fit.

use super::{COLUMNS, kitchen, store_pools};

#[tokio::test]
async fn each_mistake_is_refused_at_the_start_with_its_key() {
    let (deployment, _) = kitchen(1, 1).await;
    let with = |old: &str, new: &str| store_pools(&COLUMNS.replacen(old, new, 1));
    let beside = |keys: &str| store_pools(&format!("{COLUMNS}, {keys}"));
    let counted = |keys: &str| format!("services.store.pools = [{{ {keys} }}]");
    let mirror = |keys: &str| format!("services.orders.mirrors = [{{ table = 'copies', {keys} }}]");
    for (changes, key, cause) in [
        (with("NOT is_reserved", "NOT reserved"), "pools[0].free", r#"column "reserved" does not exist"#),
        (with("= true", "= 7"), "pools[0].hold", "is of type boolean"),
        (with("= true", "= true, food_id = 'x'"), "pools[0].hold", "must not set `food_id`"),
        (with("= true", "= true; DELETE FROM packets"), "hold", "without `;`"),
        (with("= true", "= true WHERE true"), "pools[0].hold", "syntax error"),
        (with(":order", ":ordre"), "assign", "did you mean `order`?"),
        (with("order_id = NULL", "ordr_id = NULL"), "pools[0].release", "ordr_id"),
        (store_pools("free = 'true'"), "hold", "missing key `hold`"),
        (beside("choose = 'SELECT best(:quantity)'"), "pools[0].choose", "function best(integer) does not exist"),
        (beside("key = 'order_id'"), "pools[0].key", "needs a unique index"),
        (beside("amount = 'id'"), "free", "this is for a table of units"),
        (
            counted("table = 'prodcts', pool.column = 'sku', amount = 'in_stock'"),
            "pools[0].table",
            "did you mean `products`?",
        ),
        (counted("table = 'products', pool.column = 'sku', amount = 'sku'"), "pools[0].amount", "not an integer"),
        (counted("table = 'packets', pool.column = 'food_id', amount = 'id'"), "pools[0].pool", "needs a unique index"),
        (format!("services.store.store = 'sqlite://s.db'\n{}", store_pools(COLUMNS)), "store", "PostgreSQL"),
        (mirror("orders = true, columns.stat = 'text'"), "`columns`", "did you mean `state`?"),
        (mirror("columns = {}"), "mirrors", "either `collection` or `orders = true`"),
    ] {
        let (code, log) = deployment.instance(&[], &changes).refusal().await;
        assert!(code == Some(2) && log.contains(key) && log.contains(cause), "{changes}: {log}");
    }
}
