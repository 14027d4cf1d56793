/**
 * Class, method and thread names are Chinese. One method name and the thread name include a
 * character outside the Basic Multilingual Plane, which class files encode differently from
 * UTF-8. Holds the carrier on JDK 21 to 23. Needs a UTF-8 locale.
 */
class UnicodeNames extends Case {
    static class 订单服务 {
        synchronized void 提交订单() {
            校验𠀀字段();
        }

        void 校验𠀀字段() {
            等待库存确认();
        }

        void 等待库存确认() {
            pause(120);
        }
    }

    @Override
    void run() throws Exception {
        start("订单线程-𠀀", new 订单服务()::提交订单).join();
    }
}
